import { Document, Scalar, visit } from 'yaml';
import type { Finding } from '../../core/findings/finding.js';
import { MACHINES } from '../../core/profiles/machines.js';
import { type Command, parseCommandLine, printCommandLine } from '../../core/wording/command-line.js';
import { escaped, plain, sh, type Step } from '../../core/wording/text.js';
import type { CommonFlags, Context, ReportFlags } from '../context.js';

const COLOURS = { bold: 1, red: 31, green: 32, yellow: 33 } as const;
const KUBECTL_FLAGS = ['--kubeconfig', '--context'];

const CHANGING_SUBCOMMANDS = ['retire', 'remove-member', 'repair', 'unstick'];

type ConnectionFlags = Pick<CommonFlags, 'typed'> & { dryRun?: boolean };

export type Paint = (colour: keyof typeof COLOURS, text: string) => string;

export function painterFor({ stdout, env }: Pick<Context, 'stdout' | 'env'>): Paint {
  const coloured = stdout.isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
  return (colour, text) => (coloured ? `\u001b[${COLOURS[colour]}m${text}\u001b[0m` : text);
}

/** A Machine is deleted in the management cluster, so that command must not get this cluster's flags. */
function isForThisCluster([program, , object = '']: Command): boolean {
  return program === 'etcd-guard' || (program === 'kubectl' && !object.startsWith(`${MACHINES.resource}/`));
}

function addFlags(command: Command, { typed = [], dryRun }: ConnectionFlags): Command {
  if (!isForThisCluster(command)) return command;
  const [program, subcommand = ''] = command;
  const isOurs = program === 'etcd-guard';
  const repeated = typed.filter(([flag]) => isOurs || KUBECTL_FLAGS.includes(flag));
  return [
    ...command,
    ...(isOurs && dryRun && CHANGING_SUBCOMMANDS.includes(subcommand) ? ['--dry-run'] : []),
    ...repeated.flat().map((word) => sh`${word}`),
  ];
}

/**
 * Without the flags that were typed, a pasted command would go to the default context, which may be another cluster.
 * What a dry run prints is a dry run too. A line that starts with another program is for a host's shell, and is left alone.
 */
export function withConnectionFlags(step: Step, flags: ConnectionFlags): Step {
  const commands = parseCommandLine(step.command ?? '');
  if (!isForThisCluster(commands[0] ?? [])) return step;
  return { ...step, command: printCommandLine(commands.map((command) => addFlags(command, flags))) };
}

export function findingWithConnectionFlags(finding: Finding, flags: CommonFlags): Finding {
  return { ...finding, fix: finding.fix.map((step) => withConnectionFlags(step, flags)) };
}

/** A line of progress, on standard output. */
export function printLine({ stdout }: Context, line: string): void {
  stdout.write(`${plain(line)}\n`);
}

/** A remark that is no part of the result. */
export function printNote({ stderr }: Context, line: string): void {
  stderr.write(`${plain(line)}\n`);
}

function toYaml(content: unknown): string {
  // Under YAML 1.1, which most readers follow, an unquoted ID such as 1e10 would be a number too.
  const document = new Document(content, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar: (_, scalar) => {
      if (typeof scalar.value === 'string' && plain(scalar.value) !== scalar.value) scalar.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}

/** Both formats may leave a C1 or direction character raw. It stands in double quotes, where both read its escape back. */
export function printDocument(document: unknown, format: 'json' | 'yaml', { stdout }: Context): void {
  const text = format === 'json' ? `${JSON.stringify(document, null, 2)}\n` : toYaml(document);
  stdout.write(text.split('\n').map(escaped).join('\n'));
}

export function printReport<T>(
  report: T,
  asText: (report: T, paint: Paint) => string[],
  { output }: ReportFlags,
  context: Context,
): void {
  if (output === 'json' || output === 'yaml') printDocument(report, output, context);
  else context.stdout.write(`${asText(report, painterFor(context)).join('\n')}\n`);
}
