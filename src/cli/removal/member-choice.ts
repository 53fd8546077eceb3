import { parseMemberId } from '../../core/addresses.js';
import { nameEvidence } from '../../core/matching.js';
import { hostOf } from '../../core/members.js';
import type { Member } from '../../core/model.js';
import { nearestNames } from '../node-names.js';

/** Every member that the text names exactly, by ID or by name. A command acts only if there is exactly one. */
export function membersNamed(members: Member[], typed: string): Member[] {
  const id = parseMemberId(typed);
  const name = typed.trim().toLowerCase();
  return members.filter((member) => member.id === id || (name !== '' && member.name.toLowerCase() === name));
}

/** What may have been meant: by its Node, by a similar name, or by the decimal ID in etcdctl's JSON. Only to suggest. */
export function membersLike(members: Member[], typed: string): Member[] {
  const text = typed.trim();
  const related = members.filter(
    (member) =>
      hostOf(member)?.name === text ||
      nameEvidence(member.name, text) !== undefined ||
      BigInt(`0x${member.id}`).toString() === text,
  );
  if (related.length > 0) return related;
  const nearest = nearestNames(
    text,
    members.flatMap(({ id, name }) => (name === '' ? [id] : [id, name])),
  );
  return members.filter(({ id, name }) => nearest.includes(id) || nearest.includes(name));
}
