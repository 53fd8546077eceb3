import { nameEvidence } from '../../core/matching.js';
import type { ControlPlaneView } from '../../core/model.js';
import { removeMemberCommand } from '../../core/wording/members.js';
import type { CommonFlags, Refusal } from '../context.js';
import { refusal } from '../output/verdict-text.js';

/** For a Node that does not exist: the members with its name and no Node, which is what its delete would have left. */
export function leftBehind(view: ControlPlaneView, nodeName: string, flags: CommonFlags): Refusal | undefined {
  const seats = view.seats.filter((seat) => seat.match.kind === 'none' && nameEvidence(seat.name, nodeName));
  if (seats.length === 0) return undefined;
  const steps = seats.map((seat) => ({
    text: `If the machine of ${seat.name} (${seat.health}) has left for good, remove its member`,
    command: removeMemberCommand(view, seat),
  }));
  const code = seats.every(({ health }) => health === 'silent') ? 'StaleMember' : 'MemberWithoutNode';
  return refusal(code, `there is no Node ${nodeName}, but etcd still has a member of that name.`, steps, flags);
}
