import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until, type CliOptions, type CommandResult, type Lab } from '../../lab/index.js';
import { fitting } from './output-schema.js';

/** Quick passes, and a probe and a Lease that outlast a busy machine's pauses. */
export const TIMING = { probeInterval: '700ms', probeTimeout: '2s', leaseDuration: '8s' };

/** Fails with all that the command printed. */
export function expectExit(result: CommandResult, exitCode: number): CommandResult {
  expect(result).toEqual({ ...result, exitCode });
  expect(result.stdout + result.stderr).not.toMatch(/^\s+at .*:\d+:\d+/m);
  return result;
}

export function jsonOf(result: CommandResult, exitCode: number): any {
  return fitting(JSON.parse(expectExit(result, exitCode).stdout));
}

/** The command on the first line that has these words, as an operator would copy it. */
export function printedCommand({ stdout, stderr }: CommandResult, words: string): string {
  const commands = [...(stdout + stderr).matchAll(/: {2}((?:kubectl|etcd-guard) .*?)\r?$/gm)].map(([, line]) => line!);
  const command = commands.find((line) => line.includes(words));
  if (command === undefined) throw new Error(`No command with "${words}" in:\n${stdout}${stderr}`);
  return command;
}

/**
 * Runs a command line on a terminal, and types the answer to its question. There is no default kubeconfig, so the
 * line has to say where it is aimed.
 */
export function atTerminal(lab: Lab, line: string, answer = 'y', env: NodeJS.ProcessEnv = {}): Promise<CommandResult> {
  return lab.shell('script --quiet --return --command "$LINE" /dev/null', {
    kubeconfig: join(lab.site.dir, 'no-kubeconfig'),
    env: { LINE: line, SHELL: '/bin/sh', TERM: 'xterm', ...env },
    keepInputOpen: true,
    onSpawn: (child) => {
      let seen = '';
      const onOutput = (text: string): void => {
        if (!(seen += text).includes('[y/N]')) return;
        child.stdout!.off('data', onOutput);
        child.stdin!.write(`${answer}\n`);
      };
      child.stdout!.on('data', onOutput);
    },
  });
}

export interface Running {
  result: Promise<CommandResult>;
  output(): string;
  untilPrinted(pattern: RegExp): Promise<unknown>;
  signal(name: NodeJS.Signals): Promise<CommandResult>;
}

export function startCli(lab: Lab, args: string[], options: CliOptions = {}): Running {
  let [output, process]: [string, ChildProcess?] = [''];
  const result = lab.cli(args, {
    ...options,
    onSpawn: (child) => {
      process = child;
      for (const stream of [child.stdout!, child.stderr!]) stream.on('data', (text: string) => (output += text));
    },
  });
  return {
    result,
    output: () => output,
    untilPrinted: (pattern) => until(() => (expect(output).toMatch(pattern), true), `${args[0]} to print ${pattern}`),
    signal: (name) => (process!.kill(name), result),
  };
}

/** A folder that stands for a control-plane host's `/`, with the lab's credentials at these paths. */
export function hostWith(lab: Lab, paths: { cacert: string; cert: string; key: string; kubeconfig: string }): string {
  const sources = { ...lab.etcd.files!, kubeconfig: lab.kubeconfig };
  for (const [name, path] of Object.entries(paths)) lab.site.write(`host${path}`, readFileSync(sources[name], 'utf8'));
  return join(lab.site.dir, 'host');
}
