import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { createRequire } from 'node:module';
import { parseDuration } from '../core/duration.js';
import { describeError } from '../core/runtime.js';
import { plain } from '../core/wording/text.js';
import type { CleanupFlags } from './commands/cleanup.js';
import type { ServeFlags } from './commands/serve.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, UsageError } from './context.js';

/** An option that falls back on `ETCD_GUARD_<NAME>`. */
function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`ETCD_GUARD_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError('Expected a duration with a unit, such as 30s or 5m.');
  return ms;
}

function addCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .addOption(setting('--kubeconfig <file>', 'the kubeconfig to use'))
    .addOption(setting('--context <name>', 'the kubeconfig context to use'))
    .addOption(setting('-n, --namespace <name>', "the guard's namespace").default('etcd-guard'))
    .addOption(setting('--endpoints <urls>', 'etcd endpoints, separated by commas'))
    .addOption(setting('--cacert <file>', "the CA that signed etcd's certificates"))
    .addOption(setting('--cert <file>', 'an etcd client certificate'))
    .addOption(setting('--key <file>', 'its key'))
    .addOption(setting('--config <file>', "a YAML file with the chart's settings"));
}

/** Each command's module is loaded only when it runs, so that `--help` returns at once. */
function defineCommands(program: Command, context: Context, done: (code: ExitCode) => void): void {
  const mode = (): Option =>
    setting('--mode <mode>', 'warn refuses nothing and removes nothing (default: enforce)').choices([
      'enforce',
      'warn',
    ]);
  addCommand(program, 'serve', 'run the webhook and the companion')
    .addOption(setting('--listen <host:port>', 'where to serve POST /validate, over HTTPS').default('0.0.0.0:8443'))
    .addOption(
      setting(
        '--metrics-listen <host:port>',
        'where to serve /metrics, /healthz and /readyz (default: 127.0.0.1:8080)',
      ),
    )
    .addOption(mode())
    .action(async (flags: ServeFlags) => done(await (await import('./commands/serve.js')).serve(flags, context)));
  addCommand(program, 'reconcile', 'run one pass of the companion, for a Job or CronJob')
    .requiredOption('--once', 'run one pass and exit')
    .addOption(mode())
    .action(async (flags: CommonFlags) =>
      done(await (await import('./commands/reconcile.js')).reconcile(flags, context)),
    );
  addCommand(program, 'cleanup', "take the guard's finalizers and marks off every Node, once the guard is stopped")
    .option('--wait <duration>', 'how long to wait for the guard to stop', duration)
    .option('-y, --yes', 'do not ask')
    .option('--dry-run', 'stop at the plan')
    .action(async (flags: CleanupFlags) => done(await (await import('./commands/cleanup.js')).cleanup(flags, context)));
}

/** The one place where an exception becomes a message. */
export async function run(args: string[], context: Context): Promise<ExitCode> {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  let code: ExitCode = EXIT.ok;
  const program = new Command('etcd-guard')
    .description('Keeps kubectl delete node from costing a cluster its etcd quorum.')
    .version(version)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => context.stdout.write(text),
      writeErr: (text) => context.stderr.write(text),
    });
  defineCommands(program, context, (result) => (code = result));
  try {
    await program.parseAsync(args, { from: 'user' });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    context.stderr.write(`error: ${plain(describeError(error))}\n`);
    return error instanceof UsageError ? EXIT.usage : EXIT.unknown;
  }
}
