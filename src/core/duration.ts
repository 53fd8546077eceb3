const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

/** Reads `90s`, `1h30m` or `500ms` as milliseconds. A bare number has no unit, so it is not a duration. */
export function parseDuration(text: string): number | undefined {
  const trimmed = text.trim();
  if (trimmed === '' || trimmed.replace(PART, '') !== '') return undefined;
  let total = 0;
  for (const [, amount, unit] of trimmed.matchAll(PART))
    total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return total;
}

/** One unit, rounded down, as kubectl prints ages. */
export function formatDuration(ms: number): string {
  const unit = (['d', 'h', 'm'] as const).find((name) => ms >= 2 * UNIT_MS[name]) ?? 's';
  return `${Math.floor(Math.max(0, ms) / UNIT_MS[unit])}${unit}`;
}
