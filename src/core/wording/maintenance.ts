import { formatDuration } from '../duration.js';
import type { Maintenance } from '../maintenance.js';

/** "drained by alice 4m ago". Without `now` it has no age, and so can be stored. */
export function describeMaintenance({ state, user, since }: Maintenance, now?: number): string {
  const by = user === undefined ? '' : ` by ${user}`;
  const ageMs = now === undefined || since === undefined ? 0 : now - Date.parse(since);
  return `${state}${by}${ageMs >= 1000 ? ` ${formatDuration(ageMs)} ago` : ''}`;
}
