/**
 * A step's command is a string, because that is how the guard's report stores it. Code that must look into one, or add
 * to it, first parses it into argument lists, so that a Node's name or a quoted reason is never taken for a part of the
 * command.
 */

/** One program and its arguments. Each word is as it was written, with its quotes, so that printing changes nothing. */
export type Command = string[];

const AND = '&&';
const WORD = /(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\S)+/gs;

/** The commands that `&&` joins: `a 'b && c' && d` gives `[["a", "'b && c'"], ["d"]]`. */
export function parseCommandLine(line: string): Command[] {
  const commands: Command[] = [[]];
  for (const word of line.match(WORD) ?? []) {
    if (word === AND) commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return commands;
}

export function printCommandLine(commands: Command[]): string {
  return commands.map((words) => words.join(' ')).join(` ${AND} `);
}
