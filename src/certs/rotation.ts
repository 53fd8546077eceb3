/** Renewal is due when this share of a lifetime is left. */
const RENEW_WITH_LEFT = 1 / 3;

export interface RotationPolicy {
  lifetime: number;
  caLifetime: number;
  /** How long a CA must have been in `caBundle` before every API server is taken to know it. */
  settle: number;
}

/** What the Secret holds. A part that is missing, expired or otherwise unusable is left out. */
export interface RotationState {
  now: number;
  /** The CA whose key we hold. */
  authority?: { notAfter: number; trustedSince?: number };
  serving?: { notAfter: number; signedByAuthority: boolean };
}

export type RotationStep = 'issue-both' | 'issue-authority' | 'issue-serving' | 'none';

/**
 * The next change to the Secret. A CA is replaced in two steps: it first joins the old one in `caBundle`, and signs
 * only once it has settled there. With no usable serving certificate there is nothing to protect, so nothing waits.
 */
export function nextRotationStep({ now, authority, serving }: RotationState, policy: RotationPolicy): RotationStep {
  if (!authority || authority.notAfter - now < policy.caLifetime * RENEW_WITH_LEFT)
    return serving ? 'issue-authority' : 'issue-both';
  if (!serving) return 'issue-serving';
  if (!serving.signedByAuthority) return hasSettled(authority.trustedSince, now, policy) ? 'issue-serving' : 'none';
  // A certificate never outlives its CA, so a longer lifetime than the CA's would always be due.
  const lifetime = Math.min(policy.lifetime, policy.caLifetime);
  return serving.notAfter - now < lifetime * RENEW_WITH_LEFT ? 'issue-serving' : 'none';
}

export function hasSettled(trustedSince: number | undefined, now: number, policy: { settle: number }): boolean {
  return trustedSince !== undefined && now - trustedSince >= policy.settle;
}
