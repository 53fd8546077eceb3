import { randomBytes } from 'node:crypto';
import { historyLines } from '../../src/cli/output/history-text.js';
import { auditedIn } from '../../src/core/audit.js';
import { bounded, type Entry, MAX_TEXT_LENGTH, type SectionName } from '../../src/core/trail/entry.js';
import { addEntries, KEPT_MS, SECTION_BYTES, trim } from '../../src/core/trail/section.js';
import { entryOfRemoval, entryOfRequest } from '../../src/core/trail/sources.js';
import { allow, refuse, warn } from '../../src/core/verdict.js';
import { sh } from '../../src/core/wording/text.js';
import { TrailStore } from '../../src/kube/trail-store.js';
import { TrailWriter } from '../../src/kube/trail-writer.js';
import { verdictsOn } from '../scenarios/questions.js';
import { viewOf } from '../scenarios/scenario.js';
import { fakeApi } from './fake-api.js';

const NOW = Date.now();

function entry(changes: Partial<Entry> = {}): Entry {
  const { at = NOW } = changes;
  const refusal = { operation: 'delete-node', decision: 'denied', code: 'QuorumAtRisk', message: 'no.' };
  return { firstAt: at, at, count: 1, user: 'ana', node: 'cp2', ...refusal, ...changes };
}

/** A writer over the real store, on a clock that runs as fast as it is slept on. */
function stage() {
  const state = { ms: 0, writes: 0, fault: undefined as 'before' | 'after' | undefined, warnings: [] as string[] };
  const maps = new Map<string, any>();
  const store = new TrailStore(
    fakeApi(({ method, url, body }) => {
      if (method === 'GET') return maps.get(url.pathname.split('/').at(-1)!);
      if (state.fault !== 'before') maps.set(body.metadata.name, body);
      if (state.fault) throw Object.assign(new Error('etcdserver: request timed out'), { status: 500 });
      state.writes++;
      return body;
    }),
    'etcd-guard',
  );
  let onTick = (): void => undefined;
  const clock = {
    now: () => NOW,
    monotonic: () => state.ms,
    sleep: async (ms: number) => ((state.ms += ms), onTick()),
  };
  const writer = new TrailWriter({ store, clock, log: { warn: (_, message) => state.warnings.push(message) } });
  /** Records the entries of each tick in turn, and then stops. */
  const play = async (ticks: number, entriesAt: (tick: number) => Entry[]): Promise<void> => {
    const stop = new AbortController();
    let tick = 0;
    onTick = () => (tick < ticks ? entriesAt(tick++).forEach((each) => writer.record(each)) : stop.abort());
    onTick();
    await writer.run(stop.signal);
    await writer.flush();
  };
  return { state, maps, writer, play, read: (name: SectionName) => store.read(name) };
}

test('a controller that retries ten times a second for 20 minutes is one entry, written about once a minute', async () => {
  const { state, play, read } = stage();
  await play(12_000, (tick) => [entry({ message: `try ${tick}` })]);
  expect((await read('refusals')).entries).toMatchObject([{ count: 12_000, message: 'try 11999' }]);
  expect(state.writes).toBeLessThan(30);
});

test("10,000 different refusals of one controller stay within the size, and push out nobody else's entries", async () => {
  const { state, maps, writer, play, read } = stage();
  const earlier = [entry({ at: NOW - 9 }), entry({ decision: 'allowed', operation: 'override', code: 'OverrideSet' })];
  for (const each of earlier) writer.record(each);
  const refusal = (index: number) =>
    entry({ user: `system:serviceaccount:ops:job-${index}`, message: randomBytes(100).toString('hex') });
  await play(10, (tick) => Array.from({ length: 1000 }, (_, index) => refusal(1000 * tick + index)));
  const { entries, dropped } = await read('refusals');
  expect(JSON.stringify(entries).length).toBeLessThanOrEqual(SECTION_BYTES + 1);
  expect(JSON.stringify(maps.get('etcd-guard-history-refusals')).length).toBeLessThan(SECTION_BYTES);
  expect([entries[0], ...(await read('overrides')).entries]).toEqual(earlier);
  expect(entries.length + dropped!.count).toBe(10_001);
  expect(state.warnings).toEqual([]);
});

test('news that never ends is written 30 times in a row, and then once in 5 s', async () => {
  const { state, play } = stage();
  await play(600, (tick) => [entry({ node: `n${tick}` })]);
  expect(state.writes).toBeLessThanOrEqual(30 + 60 / 5 + 1);
});

test.each(['before', 'after'] as const)('a write that fails %s it commits is counted once', async (fault) => {
  const { state, play, read } = stage();
  await play(100, (tick) => ((state.fault = tick < 50 ? fault : undefined), [entry()]));
  expect((await read('refusals')).entries).toMatchObject([{ count: 100 }]);
  expect(state.warnings[0]).toContain('timed out');
});

test('entries go after 90 days, but not because one clock has jumped ahead', async () => {
  const ages = [KEPT_MS + 1, KEPT_MS - 1].map((age) => entry({ at: NOW - age }));
  expect(trim({ entries: ages }, NOW)).toEqual({ entries: [ages[1]] });
  const store = new TrailStore(
    fakeApi(({ body }) => body),
    'etcd-guard',
  );
  expect((await store.append('refusals', { id: '1', entries: [entry()] }, NOW + 2 * KEPT_MS)).entries).toHaveLength(1);
});

test('the same admission on two days is two entries', () => {
  const locks = [0, 30_000, 86_400_000].map((ms) => entry({ decision: 'allowed', code: 'Locked', at: NOW + ms }));
  expect(addEntries([], locks).map(({ count }) => count)).toEqual([2, 1]);
});

describe('a removal', () => {
  const spec = { memberId: 'a1', intent: 'Requested', requestedBy: 'scapegoat', reason: 'old' } as any;
  const record = {
    name: 'r',
    uid: 'u1',
    spec,
    createdAt: NOW,
    status: { phase: 'Succeeded', updatedAt: NOW + 5 },
  } as any;
  const usersOf = (...entries: Entry[]) =>
    entries
      .reduce((all: Entry[], each) => addEntries(all, [each]), [])
      .map(({ user, decision }) => `${decision} ${user}`);
  const created = entryOfRequest(record, 'eve', NOW);

  test('has the user of its request, whichever is written first, and only of a request with its own UID', () => {
    const ended = entryOfRemoval(record);
    expect(usersOf(created, ended, ended)).toEqual(['Succeeded eve']);
    expect(usersOf(ended, created, ended)).toEqual(['Succeeded eve']);
    expect(usersOf(entryOfRequest({ ...record, uid: 'u2' }, 'ana', NOW), ended)).toEqual(['allowed ana', 'Succeeded ']);
  });

  test('is the work of whoever aims it at another member, and not of whoever edits its words', () => {
    const edited = (changes: object) => {
      const after = { ...record, spec: { ...spec, ...changes } };
      return usersOf(created, entryOfRequest({ ...after, before: spec }, 'ben', NOW + 1), entryOfRemoval(after));
    };
    expect(edited({ memberId: 'b2' })).toEqual(['allowed eve', 'Succeeded ben']);
    expect(edited({ requestedBy: 'cleo' })).toEqual(['allowed ben', 'Succeeded eve']);
  });

  test('outlasts any number of requests that came to nothing', () => {
    const failed = Array.from({ length: 5000 }, (_, index) =>
      entryOfRemoval({ ...record, uid: `f${index}`, status: { phase: 'Cancelled', updatedAt: NOW + 9 } }),
    );
    const { entries, dropped } = trim({ entries: [entryOfRemoval(record), ...failed] }, NOW);
    expect([entries[0]!.decision, dropped!.until]).toEqual(['Succeeded', NOW + 9]);
  });
});

test('what is recorded follows from the verdict, whatever its operation', () => {
  const asked = { operation: 'a-later-kind' } as any;
  const decisions = (verdict: any, enforced = true) => auditedIn([verdict], enforced).map(({ decision }) => decision);
  expect(decisions(allow('Allowed', asked))).toEqual([]);
  expect(decisions(allow('Allowed', { ...asked, claim: 'ALaterClaim' }))).toEqual(['allowed']);
  expect(decisions(allow('ManagedByClusterAPI', { ...asked, waived: 'EtcdUnreachable' }))).toEqual(['allowed']);
  expect(decisions(warn('QuorumAtRisk', asked))).toEqual(['allowed']);
  expect([true, false].flatMap((enforced) => decisions(refuse('QuorumAtRisk', asked), enforced))).toEqual([
    'denied',
    'would-deny',
  ]);
});

test('history reads each entry a fixed number of times', () => {
  let reads = 0;
  const time = new Date(NOW).toISOString();
  const shown = new Proxy({ ...entry(), time }, { get: (target: any, key) => (reads++, target[key]) });
  const readsFor = (length: number): number => {
    reads = 0;
    const history = { cluster: {}, entries: Array(length).fill(shown), dropped: [] } as any;
    expect(historyLines(history, (_, text) => text).length).toBeGreaterThan(length);
    return reads;
  };
  expect(readsFor(5000)).toBe(50 * readsFor(100));
});

test('text is cut between characters, and a joiner stays in a path', () => {
  expect(bounded(`${'x'.repeat(MAX_TEXT_LENGTH - 1)}😀`)).toBe(`${'x'.repeat(MAX_TEXT_LENGTH - 1)}…`);
  expect(sh`ls ${'/srv/a\u200cb'}`).toBe("ls '/srv/a\u200cb'");
});

test("the delete of a control-plane Node is recorded after its member has left, and a worker's is not", () => {
  const recorded = (given: object) => auditedIn(verdictsOn(given), true).map(({ code }) => code);
  expect(recorded({ members: { cp3: null }, hosts: { cp3: { ready: false } }, delete: 'cp3' })).toEqual(['NotAMember']);
  expect(recorded({ delete: 'w9' })).toEqual([]);
});

test("a StatefulSet's removal keeps the name of the Pod once its member has gone", () => {
  const spec = { memberId: 'a1', requestedBy: 'eve', reason: '' };
  const record: any = { name: 'r', uid: 'u', createdAt: NOW, spec, status: { phase: 'Succeeded' } };
  const asked = entryOfRequest(record, 'eve', NOW, viewOf({ system: 'statefulset' }));
  const ended = entryOfRemoval(record, undefined, viewOf({ system: 'statefulset', members: { 'etcd-1': null } }));
  expect(addEntries([], [asked, ended])).toMatchObject([{ decision: 'Succeeded', object: 'shop/etcd-1' }]);
});

describe("history's text", () => {
  const time = '2026-01-01T00:00:00.000Z';
  const empty = { cluster: { context: 'c', server: 's' }, entries: [], keptDays: 90, dropped: [], unknown: [] };
  const textOf = (history: object): string => historyLines({ ...empty, ...history }, (_, text) => text).join('\n');

  it('tells an empty trail from a filter that matches nothing', () => {
    expect(textOf({})).toContain('Nothing is recorded.');
    expect(textOf({ eventsSince: time })).toContain('No entry matches.');
  });

  it('prints a reason once, though the message has it in quotes', () => {
    const reason = 'disk "sdb"\nis unwell';
    const entry = { time, count: 1, user: 'alice', operation: 'override', decision: 'allowed', code: 'OverrideSet' };
    const entries = [{ ...entry, reason, message: `cp4 has the override (${JSON.stringify(reason)})` }];
    expect(textOf({ entries }).match(/unwell/g)).toHaveLength(1);
  });
});
