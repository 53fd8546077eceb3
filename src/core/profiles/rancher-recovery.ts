/**
 * A server with no data and no `server:` setting founds an empty cluster, with the same CA and token. The first server
 * has no such setting, and a reset takes the data away for a moment. So each service stays disabled, which outlasts a
 * reboot, until its host has either data or that setting.
 */
import { hostOfUrl, urlFor } from '../addresses.js';
import { sh } from '../wording/text.js';
import { MEMBER_NAME_SUFFIX } from './profile.js';
import { copyOnce } from './recovery-commands.js';
import { onOtherHosts, onSurvivor, type RecoveryPlan, type RecoveryStep } from './recovery-plan.js';

export interface Service {
  name: string;
  unit: string;
  /** Where servers join. */
  port: number;
  /** Ends the etcd that outlives its service. */
  killAll?: string;
}

const serverDir = ({ name }: Service): string => `/var/lib/rancher/${name}/server`;
const settingsDir = ({ name }: Service): string => `/etc/rancher/${name}/config.yaml.d`;
/** The last file wins, so this one comes after Rancher's 50-rancher.yaml. */
const joinFile = (service: Service): string => `${settingsDir(service)}/zz-rejoin.yaml`;

function disable({ unit, killAll }: Service): string {
  return [`systemctl disable --now ${unit}`, killAll ?? []].flat().join(' && ');
}

/** Joining needs the token, which the first server may have only in the file that it made itself. */
function writeJoinFile(service: Service, { from }: RecoveryPlan): string {
  const host = hostOfUrl(from.peerURL ?? '') ?? from.name.replace(MEMBER_NAME_SUFFIX, '');
  const settings = sh`printf 'server: %s\\ntoken: %s\\n' ${urlFor('https', host, service.port)} "$token"`;
  const write = `token=$(cat ${serverDir(service)}/token) && umask 077 && ${settings} > ${joinFile(service)}`;
  return `mkdir -p ${settingsDir(service)} && (${write})`;
}

function reset(service: Service, plan: RecoveryPlan, backup: string): RecoveryStep[] {
  const { name, unit } = service;
  const db = `${serverDir(service)}/db`;
  const requireData = `ls -d ${db}/etcd/member/wal`;
  // The flag file stands for a finished reset, yet is written before it.
  const command = `rm -f ${db}/reset-flag && ${name} server --cluster-reset`;
  return [
    onSurvivor(
      plan,
      `disable ${name} and copy its data`,
      `${disable(service)} && if [ -e ${db} ]; then ${copyOnce(db, backup)}; fi`,
    ),
    onSurvivor(
      plan,
      `take "server:" out of /etc/rancher/${name}/config.yaml and the files in config.yaml.d, if it is there: a reset refuses it`,
    ),
    onSurvivor(
      plan,
      `make it a cluster of one; add any flags that its service has, but for --server`,
      plan.snapshot === undefined
        ? `${requireData} && ${command}`
        : `${command} ${sh`${`--cluster-reset-restore-path=${plan.snapshot}`}`} --etcd-s3=false`,
    ),
    onSurvivor(
      plan,
      `once that has said to restart without the flag, start ${name}`,
      `${requireData} && sync && systemctl enable --now ${unit}`,
    ),
  ];
}

export function rancherRecovery(service: Service, plan: RecoveryPlan): RecoveryStep[] {
  const { name, unit } = service;
  const db = `${serverDir(service)}/db`;
  const backup = `${db}-before-recovery-${plan.stamp}`;
  const setAside = `${disable(service)} && ${writeJoinFile(service, plan)} && sync && if [ -e ${db} ]; then mv ${db} ${backup}; fi && sync`;
  return [
    {
      text: `If Rancher manages these servers, disable rancher-system-agent on each until the end: it may start ${name}`,
    },
    ...onOtherHosts(
      plan,
      `now or before it is back on the network, disable ${name}, point its "server:" at ${plan.from.name}, and set its data aside`,
      setAside,
    ),
    { text: `If some servers run no etcd, disable ${name} on them too`, command: disable(service) },
    ...(plan.method === 'keep' ? [] : reset(service, plan, backup)),
    ...onOtherHosts(
      plan,
      'one host at a time, join again; without "server:" it would found an empty cluster, so this checks for it',
      `grep '^server: ' ${joinFile(service)} && systemctl enable --now ${unit}`,
    ),
    { text: 'If some servers run no etcd, start them again', command: `systemctl enable --now ${unit}` },
    { text: 'Delete the Node of each host that is gone for good, and join its replacement' },
    {
      text: `Before you next rotate the token, move "server:" from ${joinFile(service)} to your own settings, and delete that file`,
    },
  ];
}
