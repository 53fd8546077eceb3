import { isDeepStrictEqual } from 'node:util';
import { KINDS } from '../../src/core/decide/kinds.js';
import { resultOf, verdictsOn } from '../scenarios/questions.js';
import { load, REQUEST_FILES } from '../scenarios/scenario.js';

const CASES = REQUEST_FILES.flatMap((file) => load(file).map(([, given]) => given));
const table: Record<string, any> = KINDS;

function isMet(given: any): boolean {
  try {
    const { actual, expected } = resultOf(given);
    return isDeepStrictEqual(actual, expected) && verdictsOn(given).every(({ operation }) => operation);
  } catch {
    return false;
  }
}

/** The scenarios that consult each row, so that no others need be run against a change to it. */
const casesOf: Record<string, any[]> = {};
beforeAll(() => {
  const rows = { ...table };
  let current: any;
  for (const [name, row] of Object.entries(rows)) {
    casesOf[name] = [];
    const get = () => (casesOf[name]!.includes(current) || casesOf[name]!.push(current), row);
    Object.defineProperty(table, name, { get, configurable: true });
  }
  for (current of CASES) if (!isMet(current)) throw new Error(`This fails as it is: ${JSON.stringify(current)}`);
  for (const [name, value] of Object.entries(rows)) Object.defineProperty(table, name, { value, writable: true });
});

function someScenarioFails(name: string, mutant: unknown): boolean {
  const row = table[name];
  table[name] = mutant;
  const fails = casesOf[name]!.some((given) => !isMet(given));
  table[name] = row;
  return fails;
}

test.each(Object.keys(KINDS))('a scenario fails without the row %s, and without any one of its steps', (name) => {
  expect(someScenarioFails(name, undefined)).toBe(true);
  const unmissed = Object.keys(table[name]).filter(
    (step) => !someScenarioFails(name, { ...table[name], [step]: undefined }),
  );
  expect(unmissed).toEqual([]);
});

test('a scenario needs the alarm step, which every row with a quorum rule shares', () => {
  expect(CASES.filter(({ expect: answer }) => answer === 'refuse EtcdAlarm')).not.toEqual([]);
});
