import { Argument, type Command, Option } from 'commander';
import type { Change } from './change.js';
import { SCRIPTS } from './completion/scripts.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from './context.js';
import {
  durationOption,
  flagsOf,
  outputOption,
  quorumOption,
  reasonOption,
  sinceOption,
  setting,
  withChangeOptions,
  withConnectionOptions,
} from './options.js';

type Runner<Flags, Result = ExitCode> = (flags: Flags, context: Context, args: string[]) => Promise<Result>;

interface Definition<Flags> {
  /** The name, and its arguments. */
  usage: string;
  summary: string;
  /** The first is also shown after wrong usage. */
  examples: [string, ...string[]];
  options(command: Command): Command;
  /** A command's module is loaded only when it runs, so that `--help` returns at once. */
  load(): Promise<Runner<Flags>>;
}

type Define = <Flags extends CommonFlags>(definition: Definition<Flags>) => void;

/** With `-o json` or `yaml`, the plan and the progress go to standard error, and standard output has the result alone. */
function reporting<Flags>(change: Runner<Flags, Change>): Runner<Flags & ReportFlags> {
  return async (flags, context, args) => {
    const { output = 'text' } = flags;
    const result = await change(flags, output === 'text' ? context : { ...context, stdout: context.stderr }, args);
    if (output !== 'text') (await import('./output/printer.js')).printDocument(result, output, context);
    return EXIT.ok;
  };
}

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
    examples: ['status', 'status --watch', 'status -o json | jq .failuresToSpare', 'status --all-contexts'],
    options: (command) =>
      command
        .addOption(outputOption())
        .option('-w, --watch', 'keep reporting until interrupted')
        .addOption(
          new Option('--all-contexts', "one row for each context of the kubeconfig, from each one's guard").conflicts([
            'watch',
            'context',
            'config',
            'endpoints',
            'cacert',
            'cert',
            'key',
          ]),
        )
        .option('--quorum <name>', 'show only this etcd: control-plane, or NAMESPACE.NAME of a StatefulSet'),
    load: async () => (await import('./commands/status.js')).status,
  });
  define({
    usage: 'check',
    summary: 'say whether it is safe to delete a Node, or to stop its machine',
    examples: ['check delete cp2', 'check stop cp2 --wait 10m && ssh cp2 sudo reboot', 'check stop cp2 -o json'],
    options: (command) =>
      command
        .addArgument(new Argument('<operation>', 'what you mean to do').choices(['delete', 'stop']))
        .argument('<node>', "the Node's name")
        .addOption(durationOption('--wait <duration>', 'wait this long for it to become safe'))
        .addOption(outputOption()),
    load: async () => {
      (await import('./schema-mode.js')).interpretSchemas();
      return (await import('./commands/check.js')).check;
    },
  });
  define({
    usage: 'explain <node>',
    summary: "say why a Node's delete is refused or stuck, and what to type",
    examples: ['explain cp2'],
    options: (command) => command.addOption(outputOption()),
    load: async () => (await import('./commands/explain.js')).explain,
  });
  define({
    usage: 'history [node]',
    summary: 'show refusals, overrides, drains, locks and removals of the last 90 days: when, who and why',
    examples: ['history cp2 --since 30d', 'history db-1', 'history --user alice -o json'],
    options: (command) =>
      command
        .addOption(sinceOption())
        .option('--user <name>', 'only what this user asked for')
        .addOption(outputOption()),
    load: async () => (await import('./commands/history.js')).history,
  });
  define({
    usage: 'doctor',
    summary: 'check that the guard is installed, is being called, and can reach etcd',
    examples: ['doctor', 'doctor -o json'],
    options: (command) => command.addOption(outputOption()),
    load: async () => (await import('./commands/doctor.js')).doctor,
  });
}

function defineChanges(define: Define): void {
  define({
    usage: 'retire <node>',
    summary: 'drain a Node, move leadership, remove its member and delete it; safe to run again',
    examples: ['retire cp3 --dry-run', 'retire cp3', 'retire cp3 --yes --timeout 30m --drain-flag=--force'],
    options: (command) =>
      withChangeOptions(command)
        .addOption(durationOption('--timeout <duration>', 'how long to wait for each step', '10m'))
        .addOption(reasonOption())
        .option(
          '--drain-flag <flag>',
          'pass a flag to kubectl drain; may be repeated',
          (flag, earlier: string[] | undefined) => [...(earlier ?? []), flag],
        ),
    load: async () => reporting((await import('./commands/retire.js')).retire),
  });
  define({
    usage: 'remove-member <member>',
    summary: 'remove an etcd member, by hex ID or unique name',
    examples: [
      'remove-member 8e9e05c52164694d',
      'remove-member cp3 --healthy --dry-run',
      'remove-member etcd-3 --quorum shop.etcd',
    ],
    options: (command) =>
      withChangeOptions(command)
        .option('--healthy', 'remove it even if it may be running')
        .addOption(quorumOption())
        .addOption(durationOption('--timeout <duration>', 'how long to wait before withdrawing the request', '2m'))
        .addOption(reasonOption()),
    load: async () => reporting((await import('./commands/remove-member.js')).removeMember),
  });
  define({
    usage: 'repair [node]',
    summary: "restore the role labels and taints that members' Nodes lack",
    examples: ['repair --dry-run', 'repair cp1'],
    options: withChangeOptions,
    load: async () => reporting((await import('./commands/repair.js')).repair),
  });
  define({
    usage: 'unstick <node>',
    summary: "free a dead machine's Terminating Pods and volumes, with the out-of-service taint",
    examples: ['unstick n1', 'unstick n1 --yes --wait 1m'],
    options: (command) =>
      withChangeOptions(command).addOption(durationOption('--wait <duration>', 'wait this long for the Pods to go')),
    load: async () => reporting((await import('./commands/unstick.js')).unstick),
  });
}

function defineLocks(define: Define): void {
  define({
    usage: 'lock <node>',
    summary: "reserve the right to switch a Node's machine off; again, it renews",
    examples: ['lock cp2 --wait 1h --reason firmware', 'lock cp2 --ttl 2h'],
    options: (command) =>
      command
        .addOption(durationOption('--ttl <duration>', 'when the lock lapses', '30m'))
        .addOption(durationOption('--wait <duration>', 'wait this long for its turn'))
        .addOption(reasonOption())
        .addOption(outputOption()),
    load: async () => reporting((await import('./commands/lock.js')).lock),
  });
  define({
    usage: 'unlock <node>',
    summary: "give a Node's lock back",
    examples: ['unlock cp2'],
    options: (command) => command.addOption(outputOption()),
    load: async () => reporting((await import('./commands/lock.js')).unlock),
  });
}

function defineRecovery(define: Define): void {
  define({
    usage: 'snapshot',
    summary: 'save a snapshot of etcd, and verify it; it needs a direct way to etcd',
    examples: ['snapshot save etcd.db', 'snapshot save shop.db --quorum shop.etcd --config values.yaml'],
    options: (command) =>
      command
        .addArgument(new Argument('<action>', 'what to do').choices(['save']))
        .argument('<file>', 'where to write it; a file that is there is replaced once the new one is whole')
        .addOption(quorumOption())
        .addOption(outputOption()),
    load: async () => reporting((await import('./commands/snapshot.js')).snapshot),
  });
  define({
    usage: 'recover',
    summary: 'with quorum lost, print the commands that recover it; run it on a host that survived',
    examples: ['recover', 'recover --snapshot /var/backups/etcd.db', 'recover -o json | jq .from'],
    options: (command) =>
      command
        .option('--snapshot <file>', "restore this snapshot, instead of a survivor's data")
        .option('--from <member>', 'the name or ID of the member to keep (default: the one that is furthest ahead)')
        .addOption(outputOption()),
    load: async () => (await import('./commands/recover.js')).recover,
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
        .addOption(setting('--node-name <name>', 'the control-plane Node on whose host this replica runs'))
        .addOption(modeOption()),
    load: async () => (await import('./commands/serve.js')).serve,
  });
  define({
    usage: 'reconcile',
    summary: 'reconcile once, as the companion does, for a Job or CronJob',
    examples: ['reconcile --once'],
    options: (command) => command.requiredOption('--once', 'reconcile once and exit').addOption(modeOption()),
    load: async () => (await import('./commands/reconcile.js')).reconcile,
  });
  define({
    usage: 'cleanup',
    summary: "take the guard's finalizers, labels and annotations off every Node, once the guard is stopped",
    examples: ['cleanup --dry-run', 'cleanup --yes --wait 1m'],
    options: (command) =>
      withChangeOptions(command).addOption(
        durationOption('--wait <duration>', 'how long to wait for the guard to stop'),
      ),
    load: async () => reporting((await import('./commands/cleanup.js')).cleanup),
  });
}

const COMPLETION_EXAMPLES = `
Examples:
  source <(etcd-guard completion bash)    in ~/.bashrc
  source <(etcd-guard completion zsh)     in ~/.zshrc, after compinit
  etcd-guard completion fish | source     in ~/.config/fish/config.fish`;

export function defineCommands(program: Command, context: Context, done: (code: ExitCode) => void): void {
  const define: Define = <Flags extends CommonFlags>(definition: Definition<Flags>) => {
    const command = definition.options(program.command(definition.usage).description(definition.summary));
    withConnectionOptions(command)
      .showHelpAfterError(
        `For example:  etcd-guard ${definition.examples[0]}\nFor more:  etcd-guard ${command.name()} --help`,
      )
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
  defineChanges(define);
  defineLocks(define);
  defineRecovery(define);
  defineService(define);
  program
    .command('completion')
    .description('print the script that completes commands, flags and Node names in a shell')
    .addArgument(new Argument('<shell>', 'your shell').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', COMPLETION_EXAMPLES)
    .action((shell: keyof typeof SCRIPTS) => void context.stdout.write(SCRIPTS[shell]));
}
