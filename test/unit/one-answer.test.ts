import fc from 'fast-check';
import { nodeSafety, verdictsOnNode } from '../../src/core/decide/node-safety.js';
import { findingsOf } from '../../src/core/findings/index.js';
import { probeIn } from '../../src/core/report-reader.js';
import { reportOf } from '../../src/core/report.js';
import { worstOf } from '../../src/core/verdict.js';
import { controlPlaneView, statefulSetView } from '../../src/core/view-builder.js';
import { policyOf } from '../scenarios/questions.js';
import { states } from '../scenarios/states.js';
import { viewOf } from '../scenarios/scenario.js';
import { observing, webhookOver } from './webhook.js';

/** What a command has to go on when it cannot reach etcd itself: the guard's report, as stored. */
function throughReport(view: any): any {
  const findings = findingsOf(view, { stuckLearnerAfter: Infinity, stuckDeletionAfter: Infinity });
  const facts = { ...view, etcd: probeIn(JSON.parse(JSON.stringify(reportOf(view, findings)))) };
  delete facts.members;
  return (view.hostKind === 'Node' ? controlPlaneView : statefulSetView)(facts);
}

test.each(['delete-node', 'stop'] as const)(
  'for any state, the webhook and check give one answer to %s',
  async (kind) => {
    const codes = new Set<string>();
    await fc.assert(
      fc.asyncProperty(states, async (state) => {
        const plane = viewOf(state.plane);
        const sets = state.set ? [viewOf(state.set)] : [];
        const node = plane.hosts.find(({ name }) => name === state.node);
        const policy = policyOf(state);
        const user = { username: state.user, groups: [] };
        const locked = { ...node, annotations: { ...node.annotations, 'etcdguard.dev/lock': '0000000b 60s' } };
        const request =
          kind === 'stop' ? { action: 'update-node', before: node, after: locked } : { action: kind, node };
        const { ask } = webhookOver(
          observing(plane),
          sets.map((set) => observing(set)),
          policy,
        );
        const admission = worstOf(await ask(request, { user }));
        codes.add(admission.code);
        for (const seen of [(view: any) => view, throughReport]) {
          const etcds = {
            node,
            plane: seen(plane),
            sets: sets.map((set) => ({ quorum: set.quorum, view: seen(set) })),
          };
          // A lock claims what `check stop` only asks about, so the state of the CRDs is nothing to the question.
          if (kind === 'stop' && admission.code === 'CannotReserve') continue;
          const checked = worstOf(verdictsOnNode(kind, etcds, policy, user));
          expect(checked.outcome === 'refuse').toBe(admission.outcome === 'refuse');
          if (admission.outcome !== 'allow' && admission.code !== 'Locked') expect(checked.code).toBe(admission.code);
          // `check` says "not safe" where the webhook refuses, and where it only lets pass what is unsafe or unknown.
          const isLetPass = verdictsOnNode(kind, etcds, policy, user).some(({ waived }) => waived);
          expect(nodeSafety(kind, etcds, policy, user).outcome === 'refuse').toBe(
            admission.outcome === 'refuse' || isLetPass,
          );
        }
      }),
      { seed: 2379, numRuns: 1000 },
    );
    const expected = [
      'QuorumAtRisk',
      'OperationInProgress',
      'EtcdUnreachable',
      'PolicyDenied',
      'CannotReserve',
      'MemberAmbiguous',
    ];
    const own =
      kind === 'stop' ? ['Locked'] : ['MemberWillBeRemoved', 'AutomatedDelete', 'ManagedByClusterAPI', 'Overridden'];
    expect([...codes]).toEqual(expect.arrayContaining([...expected, ...own]));
  },
);
