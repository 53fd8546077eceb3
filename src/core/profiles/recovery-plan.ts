import type { Step } from '../wording/text.js';

/** Where a system keeps a member, as far as a host's own files say. */
export interface MemberLayout {
  dataDir: string;
  /** Of its static Pod. */
  image?: string;
  /** Of etcd, as its settings name it. */
  version?: string;
  /** Where it serves /health with no credentials. */
  metricsUrl?: string;
}

/** All that a system's recovery commands are made from. Hosts go by their members' names. */
export interface RecoveryPlan {
  /** `force`: a new cluster from one member's data. `restore`: from a snapshot. `keep`: its cluster works as it is. */
  method: 'force' | 'restore' | 'keep';
  from: { name: string; peerURL?: string; clientURL?: string; version?: string };
  /** The hosts whose members stay: that one, or its whole cluster. */
  staying: string[];
  /** The hosts that join again. Undefined when no member list could be had. */
  others?: string[];
  snapshot?: string;
  layout: MemberLayout;
  /** In the name of all that is set aside, so that a second attempt overwrites nothing. */
  stamp: string;
}

export interface RecoveryStep extends Step {
  /** Where it is run, as root. Absent where it is run on each of several hosts, or on none in particular. */
  host?: string;
}

/** The same step for each of the other hosts. */
export function onOtherHosts({ others }: RecoveryPlan, text: string, command?: string): RecoveryStep[] {
  return others
    ? others.map((host) => ({ text: `On ${host}, ${text}`, command, host }))
    : [{ text: `On each other control-plane host, ${text}`, command }];
}

export function onSurvivor({ from }: RecoveryPlan, text: string, command?: string): RecoveryStep {
  return { text: `On ${from.name}, ${text}`, command, host: from.name };
}
