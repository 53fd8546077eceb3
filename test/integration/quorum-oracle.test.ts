import type { Member, Rule } from '../../src/core/model.js';
import { checkRule } from '../../src/core/quorum.js';
import { checkQuorum, withCount } from '../../src/core/decide/quorum.js';

interface State {
  health: Member['health'];
  learner: boolean;
  leaving?: Member['leaving'];
}

const HEALTHS = ['healthy', 'silent', 'unknown'] as const;

/** Learner or not, in any health, and staying or leaving for one of these causes. */
function statesWith(causes: Member['leaving'][]): State[] {
  return HEALTHS.flatMap((health) =>
    [false, true].flatMap((learner) => [undefined, ...causes].map((leaving) => ({ health, learner, leaving }))),
  );
}

function seatOf(state: State, index: number): Member {
  const listed = { id: `a${index}`, name: `cp${index}`, peerURLs: [], clientURLs: [], leader: false };
  const contact = ({ healthy: 'full', unknown: 'fault', silent: 'none' } as const)[state.health];
  return { ...listed, ...state, contact, match: { kind: 'none', hosts: [] } };
}

/** It shares no arithmetic with the real sums: it plays the operation out, and holds a vote. */
function oracle(rule: Rule, members: Member[], target: Member, gone: (member: Member) => boolean): boolean {
  const contributes = !target.learner && target.health !== 'silent';
  let lead = 0;
  for (const member of members) {
    if (member.learner) continue;
    if (contributes && member === target && rule === 'remove') continue;
    const stopped = contributes && (member === target || gone(member));
    lead += member.health === 'healthy' && !stopped ? 1 : -1;
  }
  return lead > 0;
}

function expectedCode(rule: Rule, members: Member[], target: Member): string | undefined {
  if (!target.learner && members.every((member) => member === target || member.learner)) return 'LastMember';
  if (oracle(rule, members, target, ({ leaving }) => leaving !== undefined)) return undefined;
  return oracle(rule, members, target, ({ leaving }) => leaving === 'terminating')
    ? 'OperationInProgress'
    : 'QuorumAtRisk';
}

/** Calls `visit` with every multiset of the states. That order does not matter is a property test of its own. */
function everyMix(states: State[], size: number, visit: (members: Member[]) => void): void {
  const members = Array.from({ length: size }, (_, index) => states.map((state) => seatOf(state, index + 1)));
  const extend = (chosen: Member[], from: number): void => {
    if (chosen.length === size) return visit(chosen);
    for (let next = from; next < states.length; next++) extend([...chosen, members[chosen.length]![next]!], next);
  };
  extend([], 0);
}

/** How many multisets of `size` there are. */
function mixesOf(states: State[], size: number): number {
  return size === 0 ? 1 : (mixesOf(states, size - 1) * (states.length + size - 1)) / size;
}

describe('the sums agree with a naive oracle', () => {
  // The cause of leaving changes only a refusal's code, so the two causes are mixed in the smaller clusters alone.
  it.each([1, 2, 3, 4, 5, 6, 7])('for every cluster of %i members', (size) => {
    const states = statesWith(size <= 4 ? ['reserved', 'terminating'] : ['reserved']);
    const targets = states.map((state) => seatOf(state, 0));
    const disagreements: object[] = [];
    let checked = 0;
    everyMix(states, size - 1, (others) => {
      for (const target of targets) {
        const members = [target, ...others];
        for (const rule of ['stop', 'remove'] as const) {
          const given: any = { view: { members, claims: [] }, disruption: { members: [target] }, asked: {} };
          const how = { rule, forGood: true };
          const question = withCount(given, target, how);
          const refusal = checkQuorum({ ...given, asked: question }, target, how);
          const agrees =
            question.check!.holds === oracle(rule, members, target, ({ leaving }) => leaving !== undefined) &&
            refusal?.code === expectedCode(rule, members, target);
          if (!agrees && disagreements.length < 3) disagreements.push({ rule, members, code: refusal?.code });
          checked += 1;
        }
      }
    });
    expect(disagreements).toEqual([]);
    expect(checked).toBe(2 * states.length * mixesOf(states, size - 1));
  });

  it.each([
    [1, false, false],
    [2, false, true],
    [3, true, true],
    [7, true, true],
  ])('and with what is known of %i healthy voters: stop %s, remove %s', (size, stop, remove) => {
    const members = Array.from({ length: size }, (_, index) => seatOf({ health: 'healthy', learner: false }, index));
    for (const [rule, holds] of [
      ['stop', stop],
      ['remove', remove],
    ] as const) {
      expect(oracle(rule, members, members[0]!, () => false)).toBe(holds);
      expect(checkRule(rule, members, members[0]!).holds).toBe(holds);
    }
  });
});
