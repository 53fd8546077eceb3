import { parseMemberId } from '../../core/addresses.js';
import { nameEvidence } from '../../core/matching.js';
import type { Seat } from '../../core/model.js';
import { hostOf } from '../../core/seats.js';
import { nearestNames } from '../access/node-names.js';

/** Every member that the text names exactly, by ID or by name. Only a single one is a choice. */
export function membersNamed(seats: Seat[], typed: string): Seat[] {
  const [id, name] = [parseMemberId(typed), typed.trim().toLowerCase()];
  return seats.filter((seat) => seat.id === id || (name !== '' && seat.name.toLowerCase() === name));
}

/** What may have been meant: by its Node, by a similar name, or by the decimal ID in etcdctl's JSON. Only to suggest. */
export function membersLike(seats: Seat[], typed: string): Seat[] {
  const text = typed.trim();
  const related = seats.filter(
    (seat) =>
      hostOf(seat)?.name === text ||
      nameEvidence(seat.name, text) !== undefined ||
      BigInt(`0x${seat.id}`).toString() === text,
  );
  if (related.length > 0) return related;
  const nearest = nearestNames(
    text,
    seats.flatMap(({ id, name }) => (name === '' ? [id] : [id, name])),
  );
  return seats.filter(({ id, name }) => nearest.includes(id) || nearest.includes(name));
}
