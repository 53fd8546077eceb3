import fc from 'fast-check';
import { parseSettings } from '../../src/config/config-file.js';
import { decide } from '../../src/core/decide/decide.js';
import { ofMember, ofNode } from '../../src/core/decide/disruption.js';
import type { Policy } from '../../src/core/decide/policy.js';
import { matchNodes } from '../../src/core/matching.js';
import type { Claim, Contact, NodeFacts, ProbedMember } from '../../src/core/model.js';
import { CONTROL_PLANE_LABEL, MEMBER_ID_ANNOTATION } from '../../src/core/names.js';
import { kubeadm } from '../../src/core/profiles/kubeadm.js';
import { k3s } from '../../src/core/profiles/rancher.js';
import type { Verdict } from '../../src/core/verdict.js';
import { controlPlaneView } from '../../src/core/view-builder.js';
import type { ControlPlaneView } from '../../src/core/view.js';

const RUNS = { seed: 2379, numRuns: 1000 };
const ADMIN = { username: 'admin', groups: [] };

function nodeOf(name: string, address: string, facts: Partial<NodeFacts> = {}): NodeFacts {
  const identity = { kind: 'Node', name, uid: `uid-${name}`, resourceVersion: '1', kubeletVersion: 'v1.34.3' } as const;
  const metadata = { labels: { [CONTROL_PLANE_LABEL]: '' }, annotations: {}, finalizers: [] };
  return { ...identity, ...metadata, taints: [], addresses: [address], ready: true, cordoned: false, ...facts };
}

function memberOf(id: string, name: string, address: string, facts: Partial<ProbedMember> = {}): ProbedMember {
  const peerURLs = [`https://${address.includes(':') ? `[${address}]` : address}:2380`];
  return {
    id,
    name,
    peerURLs,
    clientURLs: [],
    learner: false,
    leader: false,
    contact: 'full',
    ...facts,
  };
}

interface Machine {
  /** Few names and addresses, so that namesakes and shared addresses are common. */
  memberName: string;
  host: number;
  contact: Contact;
  learner: boolean;
  reserved: boolean;
  terminating: boolean;
  cordoned: boolean;
}

const rarely = fc.constantFrom(false, false, false, false, false, true);
const machine: fc.Arbitrary<Machine> = fc.record({
  memberName: fc.constantFrom('own', 'own', 'own', 'own', 'own', 'own', 'CP1', 'cp2-0a1b2c3d', 'other', ''),
  host: fc.nat(12),
  contact: fc.constantFrom<Contact>('full', 'full', 'full', 'full', 'full', 'partial', 'fault', 'none'),
  learner: rarely,
  reserved: rarely,
  terminating: rarely,
  cordoned: rarely,
});
const machines = fc.array(machine, { minLength: 1, maxLength: 7, size: 'max' });

function factsOf(cluster: Machine[]): { members: ProbedMember[]; hosts: NodeFacts[]; claims: Claim[] } {
  return {
    members: cluster.map(({ memberName, host, contact, learner }, i) =>
      memberOf(`a${i}`, memberName === 'own' ? `cp${i}` : memberName, `10.0.0.${host}`, {
        contact,
        learner,
        heardByLeader: false,
      }),
    ),
    hosts: cluster.map(({ host, terminating, cordoned }, i) =>
      nodeOf(`cp${i}`, `10.0.0.${host}`, { cordoned: cordoned || i === 0, deletedAt: terminating ? 1 : undefined }),
    ),
    claims: cluster.flatMap(({ reserved }, i) =>
      reserved ? [{ memberId: `a${i}`, object: { kind: 'Node' } } as Claim] : [],
    ),
  };
}

function viewOf({ members, hosts, claims }: ReturnType<typeof factsOf>): ControlPlaneView {
  const etcd = { reachable: true as const, clusterId: 'c1', quorate: true, members, alarms: [] };
  const system = { profile: kubeadm, topology: 'Stacked' } as const;
  return controlPlaneView({ quorum: 'control-plane', now: 0, etcd, hosts, claims, ...system });
}

/** Every way of taking out the first machine. */
function verdictsOn(view: ControlPlaneView, policy: Policy = {}): Verdict[] {
  const node = view.hosts.find(({ name }) => name === 'cp0')!;
  const removal = ofMember(view, 'remove-member', 'a0', { allowHealthy: true });
  const disruptions = [
    ofNode(view, 'delete-node', node),
    ofNode(view, 'stop', node),
    ofNode(view, 'cordon', node),
    removal,
  ];
  return disruptions.map((each) => decide(view, each, policy, ADMIN));
}

const permutationOf = <T>(items: T[]): fc.Arbitrary<T[]> => fc.shuffledSubarray(items, { minLength: items.length });

describe('policy', () => {
  const expressions = ['true', 'false', 'etcd.voters > 3', '!member.learner', "node.labels['missing'] == ''"];
  const rule = fc.record({
    expression: fc.constantFrom(...expressions),
    operations: fc.subarray(['remove', 'stop', 'relabel'], { minLength: 1 }),
    action: fc.constantFrom('deny', 'warn'),
  });
  const policies = fc.record({
    minVoters: fc.nat(7),
    minHealthyFor: fc.constantFrom('0s', '1m'),
    refuseUnsafeCordon: fc.boolean(),
    rules: fc
      .array(rule, { maxLength: 3 })
      .map((rules) => rules.map((each, index) => ({ ...each, name: `r${index}` }))),
  });

  it('never turns a refusal into an admission, nor changes what an admission claims', () => {
    const seen = new Set<string>();
    fc.assert(
      fc.property(machines, policies, (cluster, given) => {
        const { policy } = parseSettings({ policy: given }, '');
        const view = viewOf(factsOf(cluster));
        const judged = verdictsOn(view, policy);
        for (const [index, before] of verdictsOn(view, { refuseUnsafeCordon: policy.refuseUnsafeCordon }).entries()) {
          const after = judged[index]!;
          seen.add(after.code);
          if (before.outcome === 'refuse') expect(after).toMatchObject({ outcome: 'refuse', claim: undefined });
          if (after.outcome !== 'refuse') expect([after.target, after.claim]).toEqual([before.target, before.claim]);
        }
      }),
      { ...RUNS, numRuns: 400 },
    );
    expect([...seen]).toEqual(
      expect.arrayContaining(['QuorumAtRisk', 'PolicyDenied', 'BelowMinimumVoters', 'MemberRecovering']),
    );
  });
});

describe('verdicts', () => {
  it('do not depend on the order of members, Nodes or claims', () => {
    const reordered = machines.map(factsOf).chain((facts) =>
      fc.tuple(
        fc.constant(facts),
        fc.record({
          members: permutationOf(facts.members),
          hosts: permutationOf(facts.hosts),
          claims: permutationOf(facts.claims),
        }),
      ),
    );
    const essence = (view: ControlPlaneView): unknown => ({
      verdicts: verdictsOn(view).map(({ outcome, code, check, target }) => ({
        outcome,
        code,
        check,
        target: target?.id,
      })),
      members: view.members.map(({ id, health, match }) => [
        id,
        health,
        match.kind,
        match.hosts.map((h) => h.name).sort(),
      ]),
    });
    fc.assert(
      fc.property(reordered, ([facts, shuffled]) => {
        expect(essence(viewOf(shuffled))).toEqual(essence(viewOf(facts)));
      }),
      RUNS,
    );
  });

  it('never turn from refusing a live target to admitting it when another member gets worse', () => {
    const worsening = fc.constantFrom<Partial<Machine>>(
      { contact: 'partial' },
      { contact: 'fault' },
      { contact: 'none' },
      { reserved: true },
      { terminating: true },
      { cordoned: true },
    );
    let refusals = 0;
    fc.assert(
      fc.property(machine, machines, fc.nat(), worsening, (first, others, which, change) => {
        const target: Machine = { ...first, contact: first.contact === 'none' ? 'full' : first.contact };
        const worse = others.map((other, i) => (i === which % others.length ? { ...other, ...change } : other));
        // From silent to unknown is no worsening.
        fc.pre(!change.contact || change.contact === 'none' || others[which % others.length]!.contact === 'full');
        const [before, after] = [others, worse].map((rest) => verdictsOn(viewOf(factsOf([target, ...rest]))));
        for (const [index, verdict] of before!.entries()) {
          if (verdict.outcome !== 'refuse' || !verdict.target || verdict.target.health === 'silent') continue;
          // With odd names, the Node's member may be the very one that got worse.
          if (verdict.target.id === `a${1 + (which % others.length)}`) continue;
          refusals += 1;
          expect(after![index]!.outcome).toBe('refuse');
        }
      }),
      RUNS,
    );
    expect(refusals).toBeGreaterThan(RUNS.numRuns / 2);
  });
});

describe('a match', () => {
  const profile = fc.constantFrom(kubeadm, k3s);
  const name = fc.stringMatching(/^[a-z][a-z0-9]{1,5}[0-9]$/);
  const octet = fc.integer({ min: 1, max: 24 });
  const lookAlikeOf = fc.constantFrom<(name: string) => string>(
    (real) => `${real}0`,
    (real) => `x${real}`,
    (real) => real.slice(0, -1),
    (real) => `${real}-old`,
    (real) => `${real}-0a1b2c3`,
    (real) => `${real}-0a1b2c3d4`,
    (real) => `${real}-0a1b2c3g`,
    (real) => `old-${real}`,
    (real) => `old-one.${real}`,
  );
  const spelling = fc.constantFrom<(name: string) => string>(
    (real) => real,
    (real) => real.toUpperCase(),
    (real) => `${real}-0a1b2c3d`,
    (real) => `${real}.example.com`,
  );
  const similarAddresses = octet.chain((n) =>
    fc.constantFrom(
      [`10.0.0.${n}`, `10.0.0.${n}0`],
      [`10.0.0.${n}`, `110.0.0.${n}`],
      [`fd00::${n}`, `fd00::${n}0`],
      [`fd00::${n}`, `fd00::${n}:0`],
    ),
  );

  it('never picks a Node whose name and address only look right', () => {
    fc.assert(
      fc.property(profile, name, lookAlikeOf, spelling, similarAddresses, (system, real, alter, spell, [own, near]) => {
        const member = memberOf('a1', spell(real), own!);
        const [host, lookAlike] = [nodeOf(real, own!), nodeOf(alter(real), near!)];
        expect(matchNodes([member], [lookAlike], system).get('a1')).toMatchObject({ kind: 'none', hosts: [] });
        expect(matchNodes([member], [lookAlike, host], system).get('a1')).toMatchObject({ kind: 'one', hosts: [host] });
      }),
      RUNS,
    );
  });

  it('never picks a worker for what its kubelet claims', () => {
    fc.assert(
      fc.property(profile, name, lookAlikeOf, octet, (system, real, alter, n) => {
        const annotations = { [MEMBER_ID_ANNOTATION]: 'a1', 'etcd.k3s.cattle.io/node-name': real };
        const worker = nodeOf(alter(real), `10.0.0.${n}`, { labels: {}, annotations });
        expect(matchNodes([memberOf('a1', real, `10.0.0.${n}`)], [worker], system).get('a1')).toMatchObject({
          kind: 'none',
          hosts: [],
        });
      }),
      RUNS,
    );
  });

  it('never gives a rebuilt host to the member that it had before', () => {
    fc.assert(
      fc.property(name, octet, fc.boolean(), (real, n, oldFirst) => {
        const members = ['aaaa1111', 'bbbb2222'].map((suffix, i) =>
          memberOf(`a${i}`, `${real}-${suffix}`, `10.0.0.${n}`),
        );
        const node = nodeOf(real, `10.0.0.${n}`, { annotations: { 'etcd.k3s.cattle.io/node-name': members[1]!.name } });
        const matches = matchNodes(oldFirst ? members : members.toReversed(), [node], k3s);
        expect([matches.get('a0')?.kind, matches.get('a1')?.kind]).toEqual(['none', 'one']);
      }),
      RUNS,
    );
  });

  it('is never certain of one Node for two members', () => {
    fc.assert(
      fc.property(profile, machines.map(factsOf), (system, { members, hosts }) => {
        const matches = [...matchNodes(members, hosts, system).values()];
        for (const { hosts: own } of matches.filter(({ kind }) => kind === 'one'))
          expect(matches.filter((match) => match.hosts.includes(own[0]!))).toHaveLength(1);
      }),
      RUNS,
    );
  });
});
