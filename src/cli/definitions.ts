import { type Command, type Option } from 'commander';
import type { CommonFlags, Context, ExitCode } from './context.js';
import { durationOption, flagsOf, outputOption, setting, withChangeOptions, withConnectionOptions } from './options.js';

type Runner<Flags> = (flags: Flags, context: Context, args: string[]) => Promise<ExitCode>;

interface Definition<Flags> {
  /** The name, and its arguments. */
  usage: string;
  summary: string;
  examples: string[];
  options(command: Command): Command;
  /** A command's module is loaded only when it runs, so that `--help` returns at once. */
  load(): Promise<Runner<Flags>>;
}

type Define = <Flags extends CommonFlags>(definition: Definition<Flags>) => void;

function modeOption(): Option {
  return setting('--mode <mode>', 'warn refuses nothing and removes nothing (default: enforce)').choices([
    'enforce',
    'warn',
  ]);
}

function defineReports(define: Define): void {
  define({
    usage: 'status',
    summary: 'show members beside Nodes, failures to spare, findings, and removals under way',
    examples: ['status', 'status --watch', 'status -o json | jq .failuresToSpare'],
    options: (command) =>
      command
        .addOption(outputOption())
        .option('-w, --watch', 'keep reporting until interrupted')
        .option('--quorum <name>', 'show only this etcd: control-plane, or NAMESPACE.NAME of a StatefulSet'),
    load: async () => (await import('./commands/status.js')).status,
  });
}

function defineService(define: Define): void {
  define({
    usage: 'serve',
    summary: 'run the webhook and the companion',
    examples: ['serve --listen 0.0.0.0:8443 --config values.yaml', 'serve --mode warn'],
    options: (command) =>
      command
        .addOption(setting('--listen <host:port>', 'where to serve POST /validate, over HTTPS').default('0.0.0.0:8443'))
        .addOption(
          setting(
            '--metrics-listen <host:port>',
            'where to serve /metrics, /healthz and /readyz (default: 127.0.0.1:8080)',
          ),
        )
        .addOption(modeOption()),
    load: async () => (await import('./commands/serve.js')).serve,
  });
  define({
    usage: 'reconcile',
    summary: 'run one pass of the companion, for a Job or CronJob',
    examples: ['reconcile --once'],
    options: (command) => command.requiredOption('--once', 'run one pass and exit').addOption(modeOption()),
    load: async () => (await import('./commands/reconcile.js')).reconcile,
  });
  define({
    usage: 'cleanup',
    summary: "take the guard's finalizers and marks off every Node, once the guard is stopped",
    examples: ['cleanup --dry-run', 'cleanup --yes --wait 1m'],
    options: (command) =>
      withChangeOptions(command).addOption(
        durationOption('--wait <duration>', 'how long to wait for the guard to stop'),
      ),
    load: async () => (await import('./commands/cleanup.js')).cleanup,
  });
}

export function defineCommands(program: Command, context: Context, done: (code: ExitCode) => void): void {
  const define: Define = <Flags extends CommonFlags>(definition: Definition<Flags>) => {
    const command = definition.options(program.command(definition.usage).description(definition.summary));
    withConnectionOptions(command)
      .addHelpText(
        'after',
        `\nExamples:\n${definition.examples.map((example) => `  etcd-guard ${example}`).join('\n')}`,
      )
      .action(async () => {
        const flags = flagsOf(command, command.opts<Flags>());
        done(await (await definition.load())(flags, context, command.args));
      });
  };
  defineReports(define);
  defineService(define);
}
