import type { Claim } from '../core/model.js';
import type { Clock } from '../core/runtime.js';

export type AgeOf = (claim: Claim) => number;

const keyOf = ({ intent, memberId, object, reservedAt }: Claim): string =>
  `${intent} ${memberId} ${object.uid} ${reservedAt}`;

/**
 * The one clock for claims. Another replica dated them, and its clock may be wrong, so a claim's age is how long this
 * process has seen it. Followers watch too, so that a new leader gives no claim more time.
 */
export class ClaimAges {
  private firstSeen = new Map<string, number>();

  /** `trustsDates` is for a process that runs once, and so cannot watch a claim age. */
  constructor(
    private readonly clock: Clock,
    private readonly trustsDates = false,
  ) {}

  /** The ages as of now. Take them before anything else is read, so that nothing that they are compared with is older. */
  watch(claims: Claim[]): AgeOf {
    const now = this.clock.now();
    if (this.trustsDates) return ({ reservedAt }) => now - reservedAt;
    const at = this.clock.monotonic();
    const firstSeen = new Map(claims.map(keyOf).map((key) => [key, this.firstSeen.get(key) ?? at]));
    this.firstSeen = firstSeen;
    return (claim) => at - (firstSeen.get(keyOf(claim)) ?? at);
  }
}
