import type { NodeFacts } from '../model.js';
import { ETCD_LABEL, MEMBER_ID_ANNOTATION } from '../names.js';
import { hasRoleLabel } from '../nodes.js';
import { type Distribution, type Profile, SLOW_ELECTION_MS } from './profile.js';
import { rancherRecovery } from './rancher-recovery.js';

const FINALIZER_OWNERS = {
  'wrangler.cattle.io/managed-etcd-controller': 'k3s or RKE2, until it has removed the etcd member',
  'wrangler.cattle.io/node': "k3s or RKE2, until it has cleared the Node's password",
  'wrangler.cattle.io/node-remove-controller': "Harvester, until the Node's Machine is deleted",
  'wrangler.cattle.io/maintain-node-controller': "Harvester's maintenance controller",
  'wrangler.cattle.io/harvester-network-manager-node-controller': "Harvester's network manager",
};

/** RKE2's etcd is a static Pod, which outlives its service. */
const SERVICES = {
  k3s: { name: 'k3s', unit: 'k3s', port: 6443 },
  rke2: { name: 'rke2', unit: 'rke2-server', port: 9345, killAll: 'rke2-killall.sh' },
};

/** A removed server exits, its unit restarts it within seconds, and it joins again. So afterwards is too late. */
function keepFromRejoining(unit: string, nodeName: string, mustRun: boolean): string {
  const how = mustRun
    ? `run systemctl disable ${unit} on ${nodeName}, and set Restart=no under [Service] with systemctl edit ${unit}`
    : `run systemctl disable --now ${unit} on ${nodeName}`;
  return `${how}, or it joins again once it is removed; and use another server's API server, as its own stops answering`;
}

/** RKE2 is built on k3s, and differs in its name and in stopping etcd before the member is removed. */
function rancherProfile(
  name: 'k3s' | 'rke2',
  title: string,
  removal: Pick<Distribution, 'removeRule' | 'twoToOneSetting'>,
): Profile {
  const prefix = `etcd.${name}.cattle.io/`;
  const tls = `/var/lib/rancher/${name}/server/tls/etcd`;
  const runsEtcd = ({ labels, annotations }: NodeFacts): boolean =>
    ETCD_LABEL in labels ||
    `${prefix}node-name` in annotations ||
    (annotations[MEMBER_ID_ANNOTATION] ?? 'none') !== 'none';
  return {
    name,
    title,
    recognises: (node) =>
      node.kubeletVersion.includes(`+${name}`) ||
      Object.keys(node.annotations).some((key) => key.startsWith(prefix) || key.startsWith(`${name}.io/`)),
    topology: ({ nodes }) =>
      !nodes.some(hasRoleLabel) || nodes.filter(hasRoleLabel).some(runsEtcd) ? 'Stacked' : 'Absent',
    memberRoleLabels: [ETCD_LABEL],
    finalizerOwners: FINALIZER_OWNERS,
    roleLabelValue: 'true',
    remover: 'distribution',
    distribution: {
      nameAnnotation: `${prefix}node-name`,
      addressAnnotation: `${prefix}node-address`,
      removeAnnotation: `${prefix}remove`,
      ...removal,
      users: [`system:${name}-supervisor`],
    },
    clientFiles: { cacert: `${tls}/server-ca.crt`, cert: `${tls}/client.crt`, key: `${tls}/client.key` },
    certificateFiles: [
      { kind: 'server', path: `${tls}/server-client.crt` },
      { kind: 'peer', path: `${tls}/peer-server-client.crt` },
      { kind: 'ca', path: `${tls}/peer-ca.crt` },
    ],
    renewalSteps: (hasQuorum) => [
      {
        text: `Restart ${hasQuorum ? 'one server at a time, each once etcd-guard check stop passes for it' : 'every server'}: ${title} renews its certificates when it starts`,
        // Without quorum a server is not ready until the next has restarted too.
        command: `systemctl restart ${hasQuorum ? '' : '--no-block '}${SERVICES[name].unit}`,
      },
    ],
    logStep: (node) => ({
      text: `On ${node}, read its log`,
      command: `journalctl --unit ${SERVICES[name].unit} --lines 100`,
    }),
    joinStep: { text: `Add a member: start ${title} on a new server, with this cluster's "server:" and "token:"` },
    beforeRemoval: (node, mustRun) => keepFromRejoining(SERVICES[name].unit, node, mustRun),
    snapshotRecords: { group: 'k3s.cattle.io', version: 'v1', plural: 'etcdsnapshotfiles' },
    adminKubeconfig: `/etc/rancher/${name}/${name}.yaml`,
    electionMs: SLOW_ELECTION_MS,
    etcdDataDir: `/var/lib/rancher/${name}/server/db/etcd`,
    recoverySteps: (plan) => rancherRecovery(SERVICES[name], plan),
  };
}

function isHarvester(node: NodeFacts): boolean {
  return [...node.finalizers, ...Object.keys(node.labels), ...Object.keys(node.annotations)].some((key) =>
    key.includes('harvester'),
  );
}

export const k3s: Profile = {
  ...rancherProfile('k3s', 'k3s', { removeRule: 'remove' }),
  afterRemoval: (name) =>
    `run systemctl disable --now k3s on ${name}, if you have not yet; if it has joined again meanwhile, delete its Node again`,
};

export const rke2: Profile = {
  ...rancherProfile('rke2', 'RKE2', { removeRule: 'stop', twoToOneSetting: 'allowRke2TwoToOne' }),
  afterRemoval: (name) => `run systemctl disable --now rke2-server on ${name}, or switch it off`,
  stuckDeletionNote: (node) =>
    isHarvester(node) ? 'Harvester promotes a worker only once this Node object is gone' : undefined,
};
