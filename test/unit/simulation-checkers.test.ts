import { type Flag, type Happening, History, type Said } from '../promises/history.js';
import { violationsIn } from '../promises/index.js';

type Step = [at: number, happening: Happening];

const flag = (at: number, name: Flag, member: string, on = true): Step => [
  at,
  { type: 'flag', flag: name, member, on },
];

/** The guard looks for the 10 ms before `at`. */
function admit(at: number, member: string, facts: object = {}): Step {
  const request = { operation: 'delete', host: member, deliberate: true } as const;
  return [at, { type: 'admitted', ...request, members: [member], since: at - 10, effectAt: at, ...facts }];
}

const commit = (at: number, member: string): Step => [
  at,
  { type: 'committed', member, removal: member, since: at - 5 },
];
const send = (at: number, member: string, since = at - 10): Step => [at, { type: 'sent', member, since }];
const cancel = (at: number, member: string): Step => [at, { type: 'cancelled', member, removal: member, code: 'Why' }];
const say = (at: number, claim: Said['claim'], members: string[], host?: string): Step => [
  at,
  { type: 'said', claim, host, members, since: at - 10 },
];
const follow = (at: number, meant: string[] = []): Step => [at, { type: 'followed', step: 'x', meant, since: at - 50 }];
const presume = (at: number, member: string): Step => admit(at, 'old', { members: [], presumed: [member] });
const takenByDistribution = (at: number, member: string): Step => [
  at,
  { type: 'removed', member, by: 'distribution', host: 'old' },
];

function removal(at: number, member: string): Step[] {
  return [
    commit(at - 1, member),
    send(at, member),
    flag(at + 1, 'voter', member, false),
    [at + 1, { type: 'removed', member }],
  ];
}

/** The complaints about a history of `size` healthy voters, a to e, in which these things happen. */
function complaints(size: number, steps: Step[], ending: object = {}): string[] {
  const history = new History(() => 0);
  history.add({ type: 'configured', intentLifetime: 1000 });
  for (const member of 'abcde'.slice(0, size)) history.flag('voter', member, true);
  for (const [at, happening] of steps) history.add(happening, at);
  history.add({ type: 'settled', quorate: true, blocked: [...'abcde'], leftovers: [], ...ending }, 1e6);
  return violationsIn(history).map(({ promise, message }) => `${promise}: ${message}`);
}

describe('the checkers accept', () => {
  it.each<[string, number, Step[]]>([
    ['one removal of three', 3, [admit(100, 'a'), ...removal(200, 'a')]],
    ['two of five at once', 5, [admit(100, 'a'), admit(101, 'b'), ...removal(200, 'a'), ...removal(300, 'b')]],
    ['a death during the look', 3, [flag(95, 'down', 'b'), admit(100, 'a')]],
    [
      'a second delete once the first was cancelled',
      3,
      [admit(100, 'a'), [150, { type: 'kept', member: 'a' }], admit(200, 'b')],
    ],
    [
      'a dead member removed long after',
      3,
      [flag(1, 'down', 'a'), admit(100, 'a', { deliberate: false }), ...removal(9000, 'a')],
    ],
    [
      'two voters to one on request',
      2,
      [[100, { type: 'requested', member: 'a', allowHealthy: true }], ...removal(200, 'a')],
    ],
    [
      'a dead member removed with a Node of its address',
      3,
      [flag(1, 'down', 'a'), presume(100, 'a'), ...removal(200, 'a')],
    ],
    ['an optional member that is kept', 2, [admit(100, 'new', { members: [], optional: ['a'] })]],
    [
      'an optional member that is removed',
      3,
      [admit(100, 'new', { members: [], optional: ['a'] }), ...removal(200, 'a')],
    ],
    ['a removal by the distribution', 3, [admit(100, 'a'), takenByDistribution(200, 'a')]],
    ['two voters to one by an orderly annotation', 2, [admit(100, 'a', { operation: 'annotate', orderly: true })]],
    [
      'intent that is old by no more than the clocks differ',
      3,
      [[1, { type: 'configured', intentLifetime: 1000, clockSpread: 1000 }], admit(100, 'a'), ...removal(2000, 'a')],
    ],
    ['advice that costs the member that was meant', 3, [flag(90, 'down', 'a'), follow(100, ['a'])]],
    ['advice given when quorum was already lost', 3, [flag(1, 'down', 'a'), flag(1, 'down', 'b'), follow(100)]],
    ['advice that lets an earlier delete finish', 3, [admit(20, 'a'), flag(90, 'down', 'a'), follow(100)]],
    ['"safe" of one of three', 3, [say(100, 'safe', ['a'], 'h')]],
    ['"safe" of a dead member', 3, [flag(1, 'down', 'a'), flag(1, 'down', 'b'), say(100, 'safe', ['a'], 'h')]],
    ['"safe" beside a death during the look', 3, [flag(95, 'down', 'b'), say(100, 'safe', ['a'], 'h')]],
    ['"healthy" of a member that dies during the look', 3, [flag(95, 'down', 'b'), say(100, 'healthy', [])]],
    ['"healthy" of the host of a running member', 3, [flag(1, 'down', 'b'), say(100, 'healthy', ['a'], 'h')]],
    ['"no member" of a worker', 3, [say(100, 'no-member', [], 'h')]],
    [
      '"no member" of a host that joins during the look',
      3,
      [flag(95, 'voter', 'd'), say(100, 'no-member', ['d'], 'h')],
    ],
    ['an override that came too late', 3, [admit(100, 'a'), flag(198, 'overridden', 'a'), ...removal(200, 'a')]],
  ])('%s', (_title, size, steps) => {
    expect(complaints(size, steps)).toEqual([]);
  });
});

describe('the checkers reject', () => {
  const asked = admit(100, 'a');

  it.each<[string, number, Step[], RegExp]>([
    ['two of three at once', 3, [asked, admit(101, 'b')], /^Quorum holds: the admitted delete of b left 1 of 3/],
    ['three of five at once', 5, [asked, admit(101, 'b'), admit(102, 'c')], /^Quorum holds: .* of c left 2 of 5/],
    ['a delete beside a dead member', 3, [flag(1, 'down', 'b'), asked], /^Quorum holds: the admitted delete/],
    ['an eviction of one of two', 2, [admit(100, 'a', { operation: 'evict' })], /^Quorum holds: the admitted evict/],
    ['a removal after a death', 3, [asked, flag(150, 'down', 'b'), ...removal(200, 'a')], /^Quorum holds: the removal/],
    ['a removal of another member', 5, [asked, ...removal(200, 'b')], /^Right member: b .* nobody had asked/],
    ['a removal with no reservation', 3, [asked, send(200, 'a')], /^Right member: .* no reservation/],
    [
      'a removal after a cancellation',
      3,
      [asked, cancel(150, 'a'), ...removal(200, 'a')],
      /^Right member: .* cancelled/,
    ],
    [
      'a second removal for a delete whose first was cancelled',
      3,
      [asked, [150, { type: 'cancelled', member: 'a', removal: 'first', code: 'Why' }], ...removal(200, 'a')],
      /^Right member: .* cancelled/,
    ],
    [
      'a removal against an override',
      3,
      [asked, flag(150, 'overridden', 'a'), ...removal(200, 'a')],
      /^Right member: .* override/,
    ],
    [
      'a removal once the Node is back',
      3,
      [asked, flag(150, 'returned', 'a'), ...removal(200, 'a')],
      /^Right member: .* registered/,
    ],
    [
      'a running member taken for dead',
      3,
      [admit(100, 'a', { deliberate: false }), ...removal(200, 'a')],
      /^Right member: .* dead machine/,
    ],
    ['old intent', 3, [asked, ...removal(2000, 'a')], /^Right member: .* expired/],
    ['an old look', 3, [asked, commit(200, 'a'), send(90_000, 'a', 190)], /^Right member: .* stale look/],
    ['a member that vanishes', 3, [[100, { type: 'removed', member: 'a' }]], /^Right member: .* no recorded call/],
    ['"safe" beside a dead member', 3, [flag(1, 'down', 'b'), say(100, 'safe', ['a'], 'h')], /^Safe .* leave 1 of 3/],
    ['"safe" of the host of a majority', 3, [say(100, 'safe', ['a', 'b'], 'h')], /^Safe .* leave 1 of 3/],
    ['"healthy" with a dead voter', 3, [flag(1, 'down', 'b'), say(100, 'healthy', [])], /^Safe .* b was down/],
    ['"healthy" of a dead host', 3, [flag(1, 'down', 'b'), say(100, 'healthy', ['b'], 'h')], /^Safe .* b was down/],
    ['"no member" of the host of a voter', 3, [say(100, 'no-member', ['a'], 'h')], /^Safe .* hosts a$/],
    [
      'a running member removed with a Node of its address',
      3,
      [presume(100, 'a'), ...removal(200, 'a')],
      /^Right member: .* dead machine/,
    ],
    [
      'a running member left to the distribution',
      3,
      [presume(100, 'a'), takenByDistribution(200, 'a')],
      /^Right member: .* taken for a dead machine's/,
    ],
    ['an annotation that stops one of two', 2, [admit(100, 'a', { operation: 'annotate' })], /^Quorum holds/],
    [
      'advice that costs another member',
      3,
      [flag(90, 'down', 'b'), follow(100, ['a'])],
      /^Advice .* member b was lost/,
    ],
    ['advice that costs a member later', 3, [follow(100), flag(900, 'down', 'b')], /^Advice .* member b was lost/],
    [
      'advice that costs quorum',
      3,
      [flag(1, 'down', 'b'), flag(90, 'down', 'a'), follow(100, ['a'])],
      /^Advice .* quorum was lost/,
    ],
    ['a refused worker', 3, [[1, { type: 'bystander', what: 'a join', passed: false }]], /^Never in the way: a join/],
    [
      'a dry run that reserves',
      3,
      [[1, { type: 'looked', what: 'a dry run', changes: ['x'] }]],
      /^Looking is free: a dry run/,
    ],
  ])('%s', (_title, size, steps, complaint) => {
    expect(complaints(size, steps)).toEqual([expect.stringMatching(complaint)]);
  });

  it('a removal that neither ends nor says why', () => {
    expect(complaints(3, [asked], { blocked: [] })).toEqual(['Removal finishes: a remains, and nothing says why']);
    expect(complaints(3, [asked, cancel(200, 'a')], { blocked: [] })).toEqual([]);
  });

  it('anything that is left behind', () => {
    expect(complaints(3, [], { leftovers: ['a finalizer'] })).toEqual([
      'Removal finishes: a finalizer was left behind',
    ]);
  });

  it('a history that was cut short', () => {
    expect(violationsIn(new History(() => 0))).toEqual([
      { promise: 'Removal finishes', message: 'the history never settled' },
    ]);
  });
});
