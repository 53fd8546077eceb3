import { Command, CommanderError } from 'commander';
import { parseArgs } from 'node:util';
import { plain } from '../core/wording/text.js';
import { COMPLETE } from './completion/scripts.js';
import { type Context, EXIT, type ExitCode } from './context.js';
import { defineCommands } from './definitions.js';
import { failureOf } from './failure.js';
import version from './version.embedded.js';

const OVERVIEW = `
Examples:
  etcd-guard status                     members beside Nodes, and what needs doing
  etcd-guard explain cp2                why its delete is refused or stuck
  etcd-guard retire cp2                 take it out of the control plane
  etcd-guard check stop cp2 --wait 10m  wait until it may be rebooted

With only a kubeconfig, commands work through the installed guard. As root on a
control-plane host, or with etcdctl's flags, they reach etcd themselves.

Exit status: 0 done or safe; 1 refused, unsafe, or a finding needs action;
2 wrong usage; 3 could not find out.`;

export function createProgram(context: Context, done: (code: ExitCode) => void): Command {
  const program = new Command('etcd-guard')
    .description('Keeps kubectl delete node from costing a cluster its etcd quorum.')
    .version(version)
    .addHelpText('after', OVERVIEW)
    .showHelpAfterError('Flags follow the command, as in: etcd-guard status --context prod. See --help.')
    .exitOverride()
    .configureOutput({
      writeOut: (text) => context.stdout.write(text),
      writeErr: (text) => context.stderr.write(text),
      outputError: (text, write) => write(text.split('\n').map(plain).join('\n')),
    });
  defineCommands(program, context, done);
  return program;
}

/** `--output` is read before commander parses the line, so that wrong usage is reported in that format too. */
function formatIn(args: string[]): 'json' | 'yaml' | undefined {
  const { output } = parseArgs({ args, strict: false, options: { output: { type: 'string', short: 'o' } } }).values;
  return (['json', 'yaml'] as const).find((format) => output === format || output === `=${format}`);
}

export async function run(args: string[], context: Context): Promise<ExitCode> {
  let code: ExitCode = EXIT.ok;
  const program = createProgram(context, (result) => (code = result));
  try {
    if (args[0] === COMPLETE)
      await (await import('./completion/candidates.js')).complete(program, args.slice(1), context);
    else await program.parseAsync(args, { from: 'user' });
    return code;
  } catch (thrown) {
    if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.ok;
    const { exitCode, text, error } = failureOf(thrown);
    const output = formatIn(args);
    // commander has already printed its own errors.
    if (!(thrown instanceof CommanderError)) context.stderr.write(`${text}\n`);
    if (output) (await import('./output/printer.js')).printDocument({ error }, output, context);
    return exitCode;
  }
}
