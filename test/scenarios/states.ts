import fc from 'fast-check';

/** Seeded cases of the form that `scenario.ts` reads. Most things are in order, so that one fault at a time is common. */
const mostly = (usual: unknown, ...others: unknown[]): fc.Arbitrary<any> =>
  fc.oneof({ weight: 4, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: fc.constantFrom(...others) });
const rarely = (value: unknown): fc.Arbitrary<any> => mostly(undefined, undefined, value);

const OVERRIDE = { annotations: { 'etcdguard.dev/override': 'x' } };
const MACHINE = { annotations: { 'cluster.x-k8s.io/owner-kind': 'RKE2ControlPlane', 'cluster.x-k8s.io/machine': 'm' } };

const member = mostly(
  {},
  ...['silent', 'slow', 'unknown', null],
  { silentFor: '20m' },
  { is: 'silent', heardByLeader: null },
  { is: 'silent', peerPortAnswers: true },
  { learner: true },
  { healthyFor: '1s' },
  { name: 'other', peer: 'https://10.0.0.77:2380' },
);
const etcd = mostly(
  undefined,
  { quorate: false },
  { alarms: [{ memberId: 'a1', type: 'CORRUPT' }] },
  { otherClusters: [{ clusterId: 'c2', url: 'https://10.0.0.8:2379' }] },
);
const node = fc
  .tuple(fc.boolean(), mostly({}, { ready: false }, { terminatingFor: '1s' }, { roles: [] }, OVERRIDE, MACHINE))
  .map(([cordoned, facts]) => ({ cordoned, ...facts }));

const plane = fc.record({
  system: fc.constantFrom('kubeadm', 'kubeadm', 'k3s', 'rke2', 'cluster-api'),
  members: fc.record({ cp1: member, cp2: member, cp3: member, cp4: mostly(null, {}), cp5: mostly(null, {}) }),
  hosts: fc.record({
    cp1: mostly({}, { cordoned: true }),
    cp2: node,
    cp3: mostly({}, { ready: false }),
    cp4: mostly(null, {}),
    w9: fc.constant({ roles: [] }),
  }),
  etcd,
  unreachable: rarely('down'),
  reserved: rarely({ cp3: {} }),
  locked: rarely(['cp1']),
  unusableCrds: mostly([], [], ['etcdquorums.etcdguard.dev'], ['etcdmemberremovals.etcdguard.dev']),
});

const pod = fc
  .tuple(fc.constantFrom('cp2', 'w9', 'w8', 'w7'), mostly({}, { ready: false }, { terminatingFor: '1s' }, OVERRIDE))
  .map(([nodeName, facts]) => ({ nodeName, ...facts }));

export const statefulSets = fc.record({
  system: fc.constant('statefulset'),
  members: fc.record({ 'etcd-0': member, 'etcd-1': member, 'etcd-2': member }),
  hosts: fc.record({ 'etcd-0': pod, 'etcd-1': pod, 'etcd-2': pod }),
  set: rarely({ replicas: 2 }),
  etcd,
  unreachable: rarely('down'),
  reserved: rarely({ 'etcd-2': { intent: 'Evicted' } }),
});

const rule = fc.record({
  name: fc.constant('r'),
  expression: fc.constantFrom('true', 'false', "user.username == 'admin'", 'etcd.healthyVoters > 2'),
  operations: fc.subarray(['remove', 'stop'], { minLength: 1 }),
  action: fc.constantFrom('deny', 'warn'),
});

/** A control plane, perhaps a StatefulSet, a policy, a user, and the Node that is asked about. */
export const states: fc.Arbitrary<any> = fc.record({
  plane,
  set: fc.option(statefulSets, { freq: 2, nil: undefined }),
  node: mostly('cp2', 'w9'),
  user: mostly('admin', 'system:serviceaccount:kube-system:node-controller', 'system:serviceaccount:ci:deploy'),
  policy: fc.record({
    minVoters: mostly(0, 3),
    minHealthyFor: mostly('0s', '1m'),
    refuseUnsafeCordon: fc.boolean(),
    refuseUnsafeScale: fc.boolean(),
    rules: fc.oneof(
      fc.constant([]),
      fc.constant([]),
      rule.map((each) => [each]),
    ),
  }),
});
