import { nextRotationStep, type RotationState, type RotationStep } from '../../src/certs/rotation.js';

const policy = { lifetime: 300, caLifetime: 3000, settle: 10 };
const authority = { notAfter: 2000, trustedSince: -100 };
const serving = { notAfter: 200, signedByAuthority: true };
const underOldAuthority = { ...serving, signedByAuthority: false };

test.each<[string, Omit<RotationState, 'now'>, RotationStep]>([
  ['a first start', {}, 'issue-both'],
  ['nothing is due', { authority, serving }, 'none'],
  ['exactly a third is left', { authority, serving: { ...serving, notAfter: 100 } }, 'none'],
  ['less than a third is left', { authority, serving: { ...serving, notAfter: 99 } }, 'issue-serving'],
  ['the serving certificate is unusable', { authority: { notAfter: 2000 } }, 'issue-serving'],
  ['the CA is due', { authority: { ...authority, notAfter: 999 }, serving }, 'issue-authority'],
  ['the CA is due and nothing works', { authority: { ...authority, notAfter: 999 } }, 'issue-both'],
  ["the CA's key is lost", { serving: underOldAuthority }, 'issue-authority'],
  ['a new CA is not published', { authority: { notAfter: 3000 }, serving: underOldAuthority }, 'none'],
  ['a new CA has not settled', { authority: { notAfter: 3000, trustedSince: -9 }, serving: underOldAuthority }, 'none'],
  [
    'a new CA has settled',
    { authority: { notAfter: 3000, trustedSince: -10 }, serving: underOldAuthority },
    'issue-serving',
  ],
])('%s', (_, state, step) => {
  expect(nextRotationStep({ now: 0, ...state }, policy)).toBe(step);
});

test("a lifetime longer than the CA's is not always due", () => {
  const state = { now: 0, authority, serving: { ...serving, notAfter: authority.notAfter } };
  expect(nextRotationStep(state, { ...policy, lifetime: 30_000 })).toBe('none');
});
