import { createProgram } from '../../../src/cli/program.js';
import { captured, namesIn, PAGES, read, sectionOf, tablesIn } from './pages.js';

const { commands } = createProgram({} as any, () => undefined);

function flagsOf(name: string): string[] | undefined {
  const command = commands.find((each) => each.name() === name);
  return (
    command && [
      '--help',
      ...command.options.flatMap(({ long, short }) => [long, short].filter((flag) => flag !== undefined)),
    ]
  );
}

/** A command line, without the program's name, that has an unknown command or flag. */
function isWrong(line: string): boolean {
  const [name = '', ...words] = line.trim().split(/\s+/);
  const known = flagsOf(name);
  const flags = words.filter((word) => word.startsWith('-')).map((flag) => flag.replace(/=.*/, ''));
  return !known || flags.some((flag) => !known.includes(flag));
}

test('an unknown command and an unknown flag both count as wrong', () => {
  expect(['retire cp2 --yes', 'dismiss cp2', 'retire cp2 --force'].map(isWrong)).toEqual([false, true, true]);
});

test.each(PAGES)('the etcd-guard commands in %s exist, with their flags', (page) => {
  const text = read(page);
  const inBlocks = captured(text, /^ *```sh\n([^]*?)```/gm).flatMap((block) =>
    captured(block, /^ *etcd-guard ([^#|&>\n]+)/gm),
  );
  const inProse = captured(text, /`etcd-guard ([^`|&>\n]+)/g);
  expect([...inBlocks, ...inProse].filter(isWrong)).toEqual([]);
});

test("the reference lists each command's own flags, and no others", () => {
  const [rows = [], , common = []] = tablesIn(sectionOf('docs/reference.md', 'Commands'));
  const firstWords = (cell?: string): string[] => namesIn(cell).map((name) => name.split(' ')[0]!);
  const shared = ['--help', '--output', '--once', ...common.flatMap(([cell]) => firstWords(cell))];
  const documented = rows.map(([usage, , flags]) => [firstWords(usage)[0], firstWords(flags).sort()]);
  const real = commands.map((command) => [
    command.name(),
    command.options.flatMap(({ long }) => (long && !shared.includes(long) ? long : [])).sort(),
  ]);
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(real));
});
