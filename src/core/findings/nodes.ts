import type { ControlPlaneView, NodeFacts, Seat } from '../model.js';
import { MEMBER_ID_ANNOTATION } from '../names.js';
import { hasRoleLabel } from '../nodes.js';
import { type RoleDrift, roleDrifts } from '../role-drift.js';
import { seatsOn } from '../seats.js';
import { isHealthyVoter, isLeaving, tally } from '../sums.js';
import { pinStep, removeMemberCommand } from '../wording/members.js';
import { sh } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

function matchFinding(view: ControlPlaneView, seat: Seat<NodeFacts>): Finding[] {
  const member = `Member ${seat.id} (${[seat.name, ...seat.peerURLs].filter(Boolean).join(', ')})`;
  if (seat.match.kind === 'ambiguous') {
    const names = seat.match.hosts.map(({ name }) => name);
    const conflict =
      names.length > 1
        ? `matches ${names.join(' and ')} equally well`
        : `is not the only one that matches ${names.join('')}`;
    return [
      finding(
        'MemberAmbiguous',
        seat.id,
        `${member} ${conflict}.`,
        names.map((name) => pinStep(seat, name)),
      ),
    ];
  }
  if (seat.match.kind === 'one' || !isHealthyVoter(seat) || isLeaving(seat)) return [];
  const free = view.hosts.filter((node) => hasRoleLabel(node) && seatsOn(view.seats, node).length === 0);
  const message = `${member} is healthy and matches no Node. It may be joining; if not, map it with the annotation ${MEMBER_ID_ANNOTATION}.`;
  const remove =
    tally(view.seats).voters === 1
      ? { text: 'It is the only voter: restart the kubelet on its machine, so that the Node registers again' }
      : { text: 'If its Node was deleted for good, remove it', command: removeMemberCommand(view, seat) };
  // While a control-plane Node has no member, the two most likely belong together, and a removal would be the wrong advice.
  return [
    finding(
      'MemberWithoutNode',
      seat.id,
      message,
      free.length > 0 ? free.map(({ name }) => pinStep(seat, name)) : [remove],
    ),
  ];
}

export function describeDrift({ labels, taints }: RoleDrift): string {
  return [
    ...Object.entries(labels).map(([key, value]) => `the label ${key}=${JSON.stringify(value)}`),
    ...taints.map(({ key, effect }) => `the taint ${key}:${effect}`),
  ].join(' and ');
}

function driftFinding(drift: RoleDrift): Finding {
  const { name } = drift.node;
  return finding('RoleDrift', name, `Node ${name} hosts an etcd member but lacks ${describeDrift(drift)}.`, [
    { text: 'Restore its role', command: sh`etcd-guard repair ${name}` },
  ]);
}

/** Where members and Nodes disagree. */
export function nodeFindings(view: ControlPlaneView): Finding[] {
  return [...view.seats.flatMap((seat) => matchFinding(view, seat)), ...roleDrifts(view).map(driftFinding)];
}
