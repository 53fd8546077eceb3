/** Something to do, with the command that does it where there is one. */
export interface Step {
  text: string;
  command?: string;
}

/** What can break a line, drive a terminal or reorder what it shows. Joiners are not among them: Persian words need those. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]+/gu;

/** Names and reasons come from users, and must stay text. */
export function plain(text: string): string {
  return text.replace(UNSAFE, ' ');
}

/** Like `plain`, but nothing is lost: each such character is written as in JSON, such as `\u001b`. */
export function escaped(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(UNSAFE, (run) => run.replace(/./gs, escape));
}

function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${plain(word).replaceAll("'", `'\\''`)}'`;
}

/** A command line in which every interpolated value is one word to a POSIX shell. */
export function sh(literals: TemplateStringsArray, ...words: string[]): string {
  return literals.reduce((line, literal, index) => line + quote(words[index - 1] ?? '') + literal);
}

/** These steps, worded to follow another. */
export function thenSteps(steps: Step[]): Step[] {
  return steps.map(({ text, command }) => ({ text: `Then ${text.charAt(0).toLowerCase()}${text.slice(1)}`, command }));
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const [unit, size] = bytes >= 2 ** 30 ? ['GiB', 2 ** 30] : bytes >= 2 ** 20 ? ['MiB', 2 ** 20] : ['KiB', 2 ** 10];
  return `${Number((bytes / size).toFixed(1))} ${unit}`;
}

export function stepLine({ text, command }: Step): string {
  // Values to paste end in a bracket, and a full stop would be pasted with them.
  return plain(command !== undefined ? `${text}:  ${command}` : /[\]}]$/.test(text) ? text : `${text}.`);
}

/** Rows with their columns lined up. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(plain));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return cells.map((row) =>
    row
      .map((cell, column) => (column === row.length - 1 ? cell : cell.padEnd(widths[column] ?? 0)))
      .join('  ')
      .trimEnd(),
  );
}
