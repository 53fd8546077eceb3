import type { EtcdCertificate, NodeFacts, Rule, Topology } from '../model.js';
import type { Step } from '../wording/text.js';
import type { Machine } from './machines.js';
import type { RecoveryPlan, RecoveryStep } from './recovery-plan.js';

/** A distribution that runs etcd itself and keeps its own annotations on Nodes. */
export interface Distribution {
  nameAnnotation: string;
  addressAnnotation: string;
  removeAnnotation: string;
  /** The rule that must hold before the remove annotation is set. */
  removeRule: Rule;
  /** The policy setting that lets two voters become one by that annotation, where the rule forbids it. */
  twoToOneSetting?: 'allowRke2TwoToOne';
  /** Who may rightly change role labels and identity annotations. */
  users: string[];
}

/** What the rules and the wording need to know of whatever runs an etcd, on Nodes or in Pods. */
export interface System {
  name: string;
  title: string;
  /** Who removes a deleted Node's member. Only `companion` puts our finalizer on Nodes. */
  remover?: 'companion' | 'distribution' | 'machine-controller';
  distribution?: Distribution;
  /** What to do on a running host before its member is removed. `mustRun`: the member must keep running until then. */
  beforeRemoval?(nodeName: string, mustRun: boolean): string;
  /** What is left to do on a host whose member has been removed. */
  afterRemoval?(nodeName: string): string;
  /** Where to read why etcd fails on this Node. */
  logStep?(nodeName: string): Step;
  /** How to add a member. */
  joinStep?: Step;
  /** The Machine whose controller owns this Node's member, so that nobody else may take it out. */
  controllingMachine?(node: NodeFacts): Machine | undefined;
}

/** A YAML document in a ConfigMap, and the key in it that is set when etcd is external, and lists its `endpoints`. */
export interface ExternalEtcdSetting {
  namespace: string;
  name: string;
  document: string;
  path: string[];
}

export interface CertificateFile {
  kind: EtcdCertificate['kind'];
  path: string;
}

/** All that differs between control planes. A test keeps systems' names out of the code outside this folder. */
export interface Profile extends System {
  externalEtcd?: ExternalEtcdSetting;
  /** By finalizer: who owns it, and what it waits for. */
  finalizerOwners?: Record<string, string>;
  recognises(node: NodeFacts): boolean;
  topology(facts: { nodes: NodeFacts[]; externalEndpoints?: string[] }): Topology;
  /** A member's Node needs one of these labels. The first is the one to restore. */
  memberRoleLabels: [string, ...string[]];
  roleLabelValue: string;
  /** What a Node that hangs in deletion holds up on this system. */
  stuckDeletionNote?(node: NodeFacts): string | undefined;
  /** `*` stands for a host's name. */
  clientFiles: { cacert: string; cert: string; key: string };
  /** Those of etcd's other certificates that have the same path on every host. */
  certificateFiles: CertificateFile[];
  /** How to renew them all. With quorum, etcd must keep it meanwhile. */
  renewalSteps(hasQuorum: boolean): Step[];
  /** The custom resource in which it records its own snapshots. */
  snapshotRecords?: { group: string; version: string; plural: string };
  /** What runs etcdctl in a member's Pod, with those files, for a host that has none. */
  etcdctlPrefix?(nodeName: string): string;
  /** Where a control-plane host keeps an administrator's kubeconfig. */
  adminKubeconfig: string;
  etcdDataDir: string;
  /** etcd's static Pod, where that has its flags. */
  etcdManifest?: string;
  /** The variables of etcd's service, where it is one. */
  etcdEnvFile?: string;
  /** From stopping the other hosts to their joining again. */
  recoverySteps(plan: RecoveryPlan): RecoveryStep[];
  /** The API server's static Pod, where it is one. */
  apiServerManifest?: string;
  /** How long healthy members may fail reads while they elect a leader. */
  electionMs: number;
}

/** For an election timeout of 5 s, which raft randomises up to twice that. */
export const SLOW_ELECTION_MS = 11_500;

export function hasMemberRole(profile: Profile, node: NodeFacts): boolean {
  return profile.memberRoleLabels.some((label) => label in node.labels);
}

export function asksForRemoval(profile: System, node: NodeFacts): boolean {
  return (
    profile.distribution !== undefined &&
    node.annotations[profile.distribution.removeAnnotation]?.toLowerCase() === 'true'
  );
}

/** k3s and RKE2 name a member after its host, with a random suffix. */
export const MEMBER_NAME_SUFFIX = /-[0-9a-f]{8}$/;
