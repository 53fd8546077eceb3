import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { parseDuration } from '../../src/core/duration.js';
import { detectProfile } from '../../src/core/profiles/detection.js';
import { controlPlaneView, statefulSetView } from '../../src/core/view-builder.js';

/**
 * Turns a case into a view. A case starts from three healthy members with IDs a1, a2 and a3, each on the Node or Pod of
 * its name, and lists what differs under `members` and `hosts`. `null` takes one away; a new key adds one.
 */
export const NOW = Date.parse('2030-01-01T00:00:00Z');
export const ago = (text: string) => NOW - parseDuration(text)!;

const ROLES = 'node-role.kubernetes.io/';
/** What a probe finds, where the leader can be asked. A case without the leader's word sets `heardByLeader: null`. */
const PROBED = {
  healthy: { contact: 'full' },
  unknown: { contact: 'fault' },
  leaderless: { contact: 'partial' },
  slow: { contact: 'none', detail: 'no answer in time', heardByLeader: true },
  silent: { contact: 'none', heardByLeader: false },
};

/** The files whose cases are requests. */
export const REQUEST_FILES = [
  'node-delete',
  'other-requests',
  'evidence',
  'advice',
  'systems',
  'policy',
  'stateful-sets',
  'intent',
  'one-answer',
  'kinds',
  'drains',
  'stateful-set-life',
];

export function load(file: string): [string, any][] {
  const cases = parse(readFileSync(new URL(`${file}.yaml`, import.meta.url), 'utf8'), {
    merge: true,
    maxAliasCount: -1,
  });
  return Object.entries(cases);
}

const numberOf = (key: string) => /(\d+)\D*$/.exec(key)?.[1] ?? '9';

function member(key: string, given: any) {
  const {
    is = 'healthy',
    silentFor,
    healthyFor = '1h',
    joiningFor,
    joinedFor,
    peer,
    at,
    ...rest
  } = typeof given === 'string' ? { is: given } : given;
  return withoutNulls({
    id: `a${numberOf(key)}`,
    name: key,
    peerURLs: [peer ?? `https://10.0.0.${numberOf(key)}:2380`],
    clientURLs: [],
    learner: false,
    leader: false,
    ...PROBED[silentFor ? 'silent' : is],
    since: silentFor && ago(silentFor),
    healthySince: ago(healthyFor),
    joiningSince: joiningFor && ago(joiningFor),
    vitals: at && { version: '3.5.16', dbSizeBytes: 0, dbSizeInUseBytes: 0, raftLag: 0, ...at },
    joinedAt: joinedFor && ago(joinedFor),
    ...rest,
  });
}

function roleMarks(system: string, name: string, roles: string[] | undefined) {
  const rancher = system === 'k3s' || system === 'rke2';
  roles ??= rancher ? ['control-plane', 'etcd'] : ['control-plane'];
  const labels = Object.fromEntries(roles.map((role) => [ROLES + role, rancher ? 'true' : '']));
  if (rancher) {
    const identity = roles.includes('etcd') && { [`etcd.${system}.cattle.io/node-name`]: name };
    return { labels, annotations: { [`${system}.io/hostname`]: name, ...identity } };
  }
  const owner = { 'cluster.x-k8s.io/owner-kind': 'KubeadmControlPlane', 'cluster.x-k8s.io/machine': `m-${name}` };
  return { labels, annotations: system === 'cluster-api' ? owner : {} };
}

const withoutNulls = (map: object) => Object.fromEntries(Object.entries(map).filter(([, value]) => value !== null));

export function host(system: string, name: string, given: any = {}): any {
  const { roles, labels, annotations, terminatingFor, age = '1h', claimAge, notReadyFor, ...rest } = given;
  const marks = roleMarks(system, name, roles);
  return {
    ...(system === 'statefulset'
      ? { kind: 'Pod', namespace: 'shop', running: true, restarted: false }
      : { kind: 'Node' }),
    name,
    uid: `uid-${name}`,
    resourceVersion: '1',
    ready: true,
    cordoned: false,
    finalizers: [],
    taints: [],
    kubeletVersion: '',
    addresses: [`10.0.0.${numberOf(name)}`],
    createdAt: ago(age),
    claimCreatedAt: claimAge && ago(claimAge),
    notReadySince: notReadyFor && ago(notReadyFor),
    deletedAt: terminatingFor && ago(terminatingFor),
    labels: withoutNulls({ ...marks.labels, ...labels }),
    annotations: withoutNulls({ ...marks.annotations, ...annotations }),
    ...rest,
  };
}

export function claim(name: string, given: any = {}): any {
  const { age = '1s', ...rest } = given;
  const memberId = `a${numberOf(name)}`;
  const object = { kind: 'Node', name, uid: `uid-${name}` };
  const base = { name: `r-${name}`, intent: 'NodeDeleted', clusterId: 'c1', memberId, memberName: name, object };
  return { ...base, user: 'admin', reservedAt: ago(age), onlyIfSilent: false, phase: 'Reserved', ...rest };
}

export function viewOf(given: any): any {
  const { system = 'kubeadm' } = given;
  const names = system === 'statefulset' ? ['etcd-0', 'etcd-1', 'etcd-2'] : ['cp1', 'cp2', 'cp3'];
  const merged = (changes: object) =>
    Object.entries(withoutNulls({ ...Object.fromEntries(names.map((name) => [name, {}])), ...changes }));
  const hosts = merged(given.hosts).map(([name, facts]) => host(system, name, facts));
  const members = merged(given.members).map(([name, facts]) => member(name, facts));
  const etcd = given.unreachable
    ? { reachable: false, cause: given.unreachable, ...given.etcd }
    : { reachable: true, clusterId: 'c1', quorate: true, alarms: [], members, ...given.etcd };
  const turn = (intent: string) => (name: string) => claim(name, { intent, lockId: '0000000a', nodeVersion: '1' });
  const claims = [
    ...Object.entries(given.reserved ?? {}).map(([name, facts]) => claim(name, facts)),
    ...(given.locked ?? []).map(turn('Lock')),
    ...(given.drained ?? []).map(turn('Drain')),
    ...(given.cordoning ?? []).map(turn('Cordon')),
  ];
  const facts: any = { now: given.now ?? NOW, etcd, hosts, claims, unusableCrds: given.unusableCrds };
  if (given.apiServerAnswered) facts.apiServerAnswered = true;
  if (given.snapshotAt) facts.snapshots = { known: [{ takenAt: given.snapshotAt, source: 'a backup' }] };
  if (system === 'statefulset') {
    const set = given.missing
      ? undefined
      : { replicas: 3, claims: ['data'], preStopRemovesMember: false, rejoins: 'by-state', ...given.set };
    const view = statefulSetView({
      ...facts,
      quorum: 'shop.etcd',
      namespace: 'shop',
      name: 'etcd',
      set,
      missing: !set,
      lastVoters: given.lastVoters,
    });
    return given.unguarded ? { ...view, topology: 'Unguarded' } : view;
  }
  const profile = detectProfile(hosts);
  const externalEndpoints = given.external?.map((address: string) => `https://${address}:2379`);
  const topology = given.unguarded ? 'Unguarded' : profile.topology({ nodes: hosts, externalEndpoints });
  const view = controlPlaneView({ ...facts, quorum: 'control-plane', profile, topology, externalEndpoints });
  for (const [name, age] of Object.entries<string>(given.lostMember ?? {})) view.lastHostedAt[`uid-${name}`] = ago(age);
  return view;
}
