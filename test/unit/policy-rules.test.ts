import { readFileSync } from 'node:fs';
import { parseSettings } from '../../src/config/config-file.js';
import { parseYaml } from '../../src/runtime/yaml.js';
import { verdictsOn } from '../scenarios/questions.js';

const compile =
  (...rules: object[]) =>
  () =>
    parseSettings({ policy: { rules } }, 'values.yaml');

test.each([
  ['user.groups.exists(g,\n  g ==)', /the rule mine: Unexpected token.*, at line 2, column 7/],
  ["'a' in user.group", /the rule mine: No such key: group, at line 1, column 13/],
  ['etcd.members.all(m, m.helth == "healthy")', /No such key: helth/],
  ['etcd.voters', /the rule mine: It gives int, and must give true or false/],
  ["now.getHours('Europe/Berln') > 2", /time zone.*Europe\/Berln.*column 14/],
  ["user.username.matches('(')", /regular expression.*column 23/],
  ["user.username.matches('^(?!system:)')", /regular expression.*unsupported Perl syntax.*column 23/],
  [String.raw`user.groups.exists(g, g.matches(r'(a)\1'))`, /regular expression.*invalid escape sequence/],
  ["user.username.matchesRe2('a')", /no matching overload/],
  ["node.constructor == ''", /No such key: constructor/],
  ["member.toString == ''", /No such key: toString/],
  ['[1].all(a, [1].all(b, [1].all(c, [1].all(d, true))))', /nested more than 3 deep/],
  [Array(300).fill('true').join(' && '), /maxAstNodes/],
  [`'${'x'.repeat(4096)}' == ''`, /longer than 4096/],
])('the bad expression %#, when it is loaded, is an error that names the rule and the place', (expression, message) => {
  expect(compile({ name: 'mine', expression })).toThrow(message);
  expect(compile({ name: 'mine', expression })).toThrow(/^values.yaml: policy.rules\[0\].expression: the rule mine: /);
});

test('rules have different names, and there are at most 64', () => {
  const named = (name: string) => ({ name, expression: 'true' });
  expect(compile(named('a'), named('a'))).toThrow(/1.*two rules have the same name, a/);
  expect(compile(...Array.from({ length: 65 }, (_, index) => named(`r${index}`)))).toThrow('at most 64');
});

test.each(['! member.leader', '!member.leader', "!('a' in user.groups)"])(
  '%s without quotes is not read as its opposite',
  (expression) => {
    expect(() => parseYaml(`name: a\nexpression: ${expression}\n`)).toThrow(
      /must be in quotes \(line 2\)|not valid YAML/,
    );
  },
);

/** True, false, or why the rule cannot be evaluated. */
function valueOf(expression: string, given: object): boolean | string {
  const policy = { rules: [{ name: 'mine', expression, message: 'no' }] };
  const [{ objections = [] }] = verdictsOn({ policy, stop: 'cp2', ...given });
  return objections.length === 0 || (objections[0].message !== 'no' && objections[0].message);
}

describe("a rule's regular expression means what it does in Kubernetes", () => {
  test.each([
    [String.raw`^\pL+$`, 'zoë', 'zo3'],
    [String.raw`^\p{Greek}+$`, 'αβ', 'ab'],
    ['^[[:alpha:]]+$', 'ops', 'a]'],
    [String.raw`\Aops`, 'ops-1', 'Aops'],
    [String.raw`ops\z`, 'devops', 'opsz'],
    ['(?i)^OPS$', 'ops', 'oops'],
    [String.raw`^\Qa.b\E$`, 'a.b', 'axb'],
    ['^(?P<team>.)$', '😀', 'ab'],
    ['^(a+)+$', 'a'.repeat(200), `${'a'.repeat(200)}b`],
  ])('%s', (pattern, matching, other) => {
    const forms = [
      `user.username.matches(r'${pattern}')`,
      `[user.username].exists(name, name.matches(r'${pattern}'))`,
      `cel.bind(name, dyn(user.username), {'it': name.matches(r'${pattern}')}.it)`,
      'user.username.matches(node.annotations.pattern)',
    ];
    const hosts = { cp2: { annotations: { pattern } } };
    for (const expression of forms)
      expect([matching, other].map((user) => valueOf(expression, { user, hosts }))).toEqual([true, false]);
  });

  test('a bad one that comes from the Node refuses, and says why', () => {
    const hosts = { cp2: { annotations: { pattern: '(?=a)' } } };
    expect(valueOf('user.username.matches(node.annotations.pattern)', { hosts })).toMatch(
      /cannot be evaluated: Invalid regular expression.*unsupported Perl syntax/,
    );
  });
});

describe.each(['constructor', '__proto__', 'prototype', 'toString', 'size'])('a key named %s', (key) => {
  const map = { [key]: 'x', tier: 'a' };

  test.each(['labels', 'annotations'])("works in a Node's %s", (field) => {
    const hosts = { cp2: { [field]: map } };
    const sound = [
      `node.${field}['tier'] == 'a'`,
      `node.${field}['${key}'] == 'x' && node.${field}.${key} == 'x'`,
      `'${key}' in node.${field} && has(node.${field}.${key})`,
      `node.${field}.exists(k, k == '${key}')`,
    ];
    expect(sound.map((expression) => valueOf(expression, { hosts }))).toEqual(sound.map(() => true));
    expect(valueOf(`'${key}' in node.${field} || node.${field}[?'${key}'].hasValue()`, {})).toBe(false);
  });

  test("works in a rule's own map", () => {
    expect(valueOf(`{'${key}': 1, 'b': 2}[user.username] == 1 && {1u: 'a'}[1u] == 'a'`, { user: key })).toBe(true);
    expect(valueOf(`{'${key}': 1} == {'b': 1}`, {})).toBe(false);
  });
});

describe('the example', () => {
  const outcome = (file: string, given: object): string => {
    const { policy } = parseYaml(
      readFileSync(new URL(`../../deploy/examples/policy/${file}.yaml`, import.meta.url), 'utf8'),
    ) as any;
    const [{ code, objections }] = verdictsOn({ policy, remove: 'a2', healthy: true, ...given });
    return code === 'PolicyDenied' && !objections[0].message.includes('evaluated') ? 'refused' : code;
  };
  const ADMITTED = 'MemberWillBeRemoved';

  test.each([
    ['2030-01-05T00:59:00Z', 'refused'],
    ['2030-01-05T01:00:00Z', ADMITTED],
    ['2030-01-06T04:59:00Z', ADMITTED],
    ['2030-01-07T02:00:00Z', 'refused'],
    ['2030-07-06T00:00:00Z', ADMITTED],
    ['2030-07-06T04:00:00Z', 'refused'],
  ])('maintenance-window, at %s: %s', (time, expected) => {
    expect(outcome('maintenance-window', { now: Date.parse(time) })).toBe(expected);
    expect(outcome('maintenance-window', { now: Date.parse(time), members: { cp2: 'silent' } })).toBe(ADMITTED);
  });

  test('one-group-removes', () => {
    expect([['platform'], ['interns']].map((groups) => outcome('one-group-removes', { groups }))).toEqual([
      ADMITTED,
      'refused',
    ]);
  });

  test.each([
    ['abcb', ADMITTED],
    ['abcc', 'refused'],
    ['aabbc', ADMITTED],
    ['abaac', 'refused'],
  ])('no-zone-majority, without the second of the zones %s: %s', (zones, expected) => {
    const each = (facts: (zone: string) => object) =>
      Object.fromEntries([...zones].map((zone, index) => [`cp${index + 1}`, facts(zone)]));
    const hosts = each((zone) => ({ labels: { 'topology.kubernetes.io/zone': zone } }));
    expect(outcome('no-zone-majority', { hosts, members: each(() => ({})) })).toBe(expected);
  });

  test('controller-exception', () => {
    const cases = [
      {},
      { user: 'system:serviceaccount:system-upgrade:system-upgrade' },
      { hosts: { cp2: { annotations: { 'example.com/ticket': '7' } } } },
    ];
    expect(cases.map((given) => outcome('controller-exception', given))).toEqual(['refused', ADMITTED, ADMITTED]);
  });
});
