/**
 * Kubespray's own recover-control-plane.yml is not used. It starts the other hosts on their old data, so two of them
 * form a second cluster. And it deletes the survivor's data before it restores with etcdctl, which cannot on etcd 3.6.
 *
 * Here etcd's service stays disabled on each host until its data and settings are right, so a reboot starts nothing.
 */
import { hostOfUrl, urlFor } from '../addresses.js';
import { sh } from '../wording/text.js';
import {
  copyData,
  memberOf,
  requireData,
  setDataAside,
  startStaticPods,
  stopStaticPods,
  unpackSnapshot,
  useRestoredData,
} from './recovery-commands.js';
import { onOtherHosts, onSurvivor, type RecoveryPlan, type RecoveryStep } from './recovery-plan.js';

export const ETCD_ENV = '/etc/etcd.env';
const DROP_FORCE = `sed -i '/^ETCD_FORCE_NEW_CLUSTER=/d; /^ETCD_SNAPSHOT_COUNT=1$/d' ${ETCD_ENV}`;
/** With the state `new`, a member that starts with no data founds a cluster. */
const NEVER_FOUND = `sed -i 's/^ETCD_INITIAL_CLUSTER_STATE=.*/ETCD_INITIAL_CLUSTER_STATE=existing/' ${ETCD_ENV}`;

/** The file has etcdctl's certificates too. The subshell keeps them out of the operator's own shell. */
function withEtcdctl({ from }: RecoveryPlan, commands: string[]): string {
  const endpoint = from.clientURL ?? urlFor('https', hostOfUrl(from.peerURL ?? '') ?? from.name, 2379);
  return `(${[`set -a && . ${ETCD_ENV}`, sh`ETCDCTL_API=3 ETCDCTL_ENDPOINTS=${endpoint}`, ...commands].join(' && ')})`;
}

function untilHealthy(plan: RecoveryPlan): string {
  return withEtcdctl(plan, ['until etcdctl endpoint health; do sleep 1; done']);
}

function stopAll(plan: RecoveryPlan): string {
  return `systemctl disable --now etcd && ${NEVER_FOUND} && ${stopStaticPods(plan)}`;
}

function forceNewCluster(plan: RecoveryPlan): RecoveryStep[] {
  // As on kubeadm, a raft snapshot makes those that join copy the database, and not replay a log that has lost entries.
  const force = `${DROP_FORCE} && sed -i -e '$a ETCD_FORCE_NEW_CLUSTER=true' -e '$a ETCD_SNAPSHOT_COUNT=1' ${ETCD_ENV}`;
  return [
    onSurvivor(plan, 'stop etcd and the control plane, and copy its data', `${stopAll(plan)} && ${copyData(plan)}`),
    onSurvivor(
      plan,
      'start etcd once as a cluster of one',
      `${requireData(plan)} && ${force} && sync && systemctl start etcd && ${untilHealthy(plan)}`,
    ),
    onSurvivor(
      plan,
      'stop it again: with that setting, every restart would throw the other members out',
      `systemctl stop etcd && ${DROP_FORCE} && sync`,
    ),
  ];
}

function restoreSnapshot(plan: RecoveryPlan): RecoveryStep[] {
  // 3.4 has no etcdutl, and from 3.6 on etcdctl cannot restore.
  const restore = sh`"$(command -v etcdutl || echo etcdctl)" snapshot restore ${plan.snapshot ?? ''}`;
  return [
    onSurvivor(plan, 'unpack the snapshot', unpackSnapshot(plan, restore)),
    onSurvivor(
      plan,
      'stop etcd and the control plane, and set its data aside',
      `${stopAll(plan)} && ${setDataAside(plan)}`,
    ),
    onSurvivor(plan, 'put the restored data in its place', useRestoredData(plan)),
  ];
}

/** A learner has no vote, so a host that fails while it joins costs no quorum. */
function joinCommands(plan: RecoveryPlan): { add: string; start: string } {
  const ownRow = 'etcdctl member list | grep -F ", $ETCD_INITIAL_ADVERTISE_PEER_URLS,"';
  const add = 'etcdctl member add "$ETCD_NAME" --learner --peer-urls "$ETCD_INITIAL_ADVERTISE_PEER_URLS"';
  const asPeer = '{ print ($4 == ENVIRON["ETCD_INITIAL_ADVERTISE_PEER_URLS"] ? ENVIRON["ETCD_NAME"] : $1) "=" $4 }';
  const promote = `etcdctl member promote "$(${ownRow} | cut -d , -f 1)"`;
  return {
    add: withEtcdctl(plan, [
      sh`{ [ ! -e ${memberOf(plan)} ] || { echo 'Set its old data aside first.' >&2; exit 1; }; }`,
      `until ${ownRow}; do ${add} || sleep 2; done`,
      'list=$(etcdctl member list)',
      `peers=$(echo "$list" | awk -F ', ' '${asPeer}' | paste -sd ,)`,
      `sed -i "s|^ETCD_INITIAL_CLUSTER=.*|ETCD_INITIAL_CLUSTER=$peers|" ${ETCD_ENV}`,
      'sync',
    ]),
    start: withEtcdctl(plan, [
      'systemctl enable --now etcd',
      `until ${ownRow} | grep 'false$'; do ${promote} || sleep 1; done`,
      startStaticPods(plan),
      'sync',
    ]),
  };
}

/** etcd takes one learner at a time, so each host finishes before the next begins. */
function joinOthers(plan: RecoveryPlan): RecoveryStep[] {
  const { add, start } = joinCommands(plan);
  const oneHost = (others: string[] | undefined): RecoveryStep[] => [
    ...onOtherHosts({ ...plan, others }, 'unless it is gone for good, add it as a learner', add),
    ...onOtherHosts({ ...plan, others }, 'then start etcd, make it a voter, and start the control plane', start),
  ];
  return plan.others
    ? plan.others.flatMap((host) => oneHost([host]))
    : [{ text: 'Take the next two steps on one host at a time' }, ...oneHost(undefined)];
}

export function kubesprayRecovery(plan: RecoveryPlan): RecoveryStep[] {
  const start = onSurvivor(
    plan,
    'start etcd for good, and the control plane',
    [
      requireData(plan),
      DROP_FORCE,
      'sync',
      'systemctl enable --now etcd',
      untilHealthy(plan),
      startStaticPods(plan),
      'sync',
    ].join(' && '),
  );
  return [
    ...onOtherHosts(
      plan,
      'now or before it is back on the network, stop etcd and the control plane, and set its data aside',
      `if [ -e ${ETCD_ENV} ]; then ${stopAll(plan)} && ${setDataAside(plan)}; fi`,
    ),
    ...{ force: [...forceNewCluster(plan), start], restore: [...restoreSnapshot(plan), start], keep: [] }[plan.method],
    ...joinOthers(plan),
    {
      text: 'Restart every kubelet, and each API server and controller that these steps did not: they may remember writes that were lost',
    },
    {
      text: `For a host that is gone for good, delete its Node, replace it in the inventory and run cluster.yml. Put the host of ${plan.from.name} first under etcd and kube_control_plane: on a first host with no certificates, Kubespray makes a new CA`,
    },
  ];
}
