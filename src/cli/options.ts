import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../core/duration.js';
import { SYSTEM_NAMES } from '../core/profiles/detection.js';
import type { CommonFlags } from './context.js';

const CONNECTION = 'Connection options (each has an ETCD_GUARD_* variable too):';
/** A timer cannot be set further ahead than 24 days. */
const MAX_WAIT_MS = 7 * 86_400_000;
const MAX_REASON_LENGTH = 1000;

/** An option that falls back on `ETCD_GUARD_<NAME>`. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`ETCD_GUARD_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function durationOption(flags: string, description: string, fallback?: string): Option {
  const option = new Option(flags, description).argParser((text) => {
    const ms = text === '0' ? 0 : parseDuration(text);
    if (ms === undefined || ms > MAX_WAIT_MS)
      throw new InvalidArgumentError('Expected a duration with a unit, such as 30s or 5m, of at most 7d.');
    return ms;
  });
  return fallback === undefined ? option : option.default(parseDuration(fallback), fallback);
}

export function sinceOption(): Option {
  return new Option('--since <duration>', 'only what is newer than this, such as 2h or 30d').argParser((text) => {
    const ms = parseDuration(text);
    if (ms === undefined) throw new InvalidArgumentError('Expected a duration with a unit, such as 2h or 30d.');
    return ms;
  });
}

/** kubectl also takes `-o=json`. commander leaves that `=` in the value. */
function likeKubectl(option: Option): Option {
  const parse = option.parseArg?.bind(option) ?? ((value: string): string => value);
  return option.argParser((value, earlier: string) => parse(value.replace(/^=/, ''), earlier));
}

export function outputOption(): Option {
  return likeKubectl(new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json', 'yaml']));
}

export function quorumOption(): Option {
  return new Option('--quorum <name>', "NAMESPACE.NAME of a StatefulSet (default: the control plane's etcd)");
}

export function reasonOption(): Option {
  return new Option('--reason <text>', 'why, for the record').argParser((text) => {
    if (text.length > MAX_REASON_LENGTH)
      throw new InvalidArgumentError(`Expected at most ${MAX_REASON_LENGTH} characters.`);
    return text;
  });
}

export function withChangeOptions(command: Command): Command {
  return command.option('-y, --yes', 'do not ask').option('--dry-run', 'stop at the plan').addOption(outputOption());
}

export function withConnectionOptions(command: Command): Command {
  const options = [
    setting('--kubeconfig <file>', 'the kubeconfig to use'),
    setting('--context <name>', 'the kubeconfig context to use'),
    likeKubectl(setting('-n, --namespace <name>', "the guard's namespace")).default('etcd-guard'),
    // As with etcdctl, the flag may be repeated.
    setting('--endpoints <urls>', 'etcd endpoints, separated by commas').argParser(
      (urls, earlier: string | undefined) => (earlier ? `${earlier},${urls}` : urls),
    ),
    setting('--cacert <file>', "the CA that signed etcd's certificates"),
    setting('--cert <file>', 'an etcd client certificate'),
    setting('--key <file>', 'its key'),
    setting('--config <file>', "a YAML file with the chart's settings"),
    setting('--system <name>', `one of ${SYSTEM_NAMES.join(', ')}`),
    setting('--host-root <dir>', "where this host's / is mounted"),
  ];
  return options.reduce((each, option) => each.addOption(option.helpGroup(CONNECTION)), command);
}

/** A command's flags, with a note of which connection flags were typed. */
export function flagsOf<Flags extends CommonFlags>(command: Command, parsed: Flags): Flags {
  const isRepeated = (option: Option): boolean => {
    const source = command.getOptionValueSource(option.attributeName());
    // kubectl does not read our variables.
    const forKubectl =
      ['kubeconfig', 'context'].includes(option.name()) && command.getOptionValue(option.name()) !== '';
    return option.helpGroupHeading === CONNECTION && (source === 'cli' || (source === 'env' && forKubectl));
  };
  const typed = command.options
    .filter(isRepeated)
    .map((option): [string, string] => [`--${option.name()}`, String(command.getOptionValue(option.attributeName()))]);
  // An unset shell variable must not send a command to the default cluster.
  const empty = typed.find(
    ([flag, value]) => value === '' && ['--kubeconfig', '--context', '--namespace'].includes(flag),
  );
  if (empty) command.error(`error: ${empty[0]} is empty`);
  return { ...parsed, namespace: parsed.namespace || 'etcd-guard', typed };
}
