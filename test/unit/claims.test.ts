import { withClaims } from '../../src/core/claims/grant.js';

const member: any = { id: 'a2', name: 'cp2' };
const nodeAt = (resourceVersion: string, lock?: string): any => ({
  kind: 'Node',
  name: 'cp2',
  uid: 'uid',
  resourceVersion,
  annotations: lock ? { 'etcdguard.dev/lock': `${lock} 60s` } : {},
});

/** The claims after these requests, each as USER@VERSION. */
function heldAfter(kind: 'lock' | 'cordon', ...requests: [id: string, node: any][]): string[] {
  const view: any = { now: 0, etcd: { reachable: true, clusterId: 'c' }, claims: [] };
  for (const [id, node] of requests)
    view.claims = withClaims(view, [member], {
      intent: kind === 'lock' ? 'Lock' : 'Cordon',
      subject: node,
      user: id[0],
      lock: { id, ttlSeconds: 60, reason: '' },
    } as any);
  return view.claims.map(({ user, nodeVersion }) => `${user}@${nodeVersion}`);
}

const [A, B, C] = ['aaaaaaaa', 'bbbbbbbb', 'cccccccc'];

it('keeps both of two locks on one version of a Node, since either may commit', () => {
  expect(heldAfter('lock', [A, nodeAt('5')], [B, nodeAt('5')])).toEqual(['a@5', 'b@5']);
});

it.each(['lock', 'cordon'] as const)('keeps a %s when a slower request brings an older version of the Node', (kind) => {
  expect(heldAfter(kind, [A, nodeAt('7')], [B, nodeAt('5')])).toEqual(['a@7', 'b@5']);
});

it('keeps the lock that the Node shows during a renewal, and drops the one that lost', () => {
  expect(heldAfter('lock', [A, nodeAt('5')], [B, nodeAt('5')], [C, nodeAt('6', A)])).toEqual(['a@5', 'c@6']);
});

it('keeps one claim for a cordon that is asked for again and again', () => {
  expect(heldAfter('cordon', [A, nodeAt('5')], [B, nodeAt('5')])).toEqual(['b@5']);
});

it('takes no more locks while many for that Node have not taken effect', () => {
  const requests = Array.from({ length: 17 }, (): [string, any] => [A, nodeAt('5')]);
  expect(heldAfter('lock', ...requests.slice(1))).toHaveLength(16);
  expect(() => heldAfter('lock', ...requests)).toThrow('try again later');
});
