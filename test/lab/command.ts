import { spawn, type ChildProcess } from 'node:child_process';

export interface CommandResult {
  /** 128 or more when a signal ended the command, as in a shell. */
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface CommandOptions {
  input?: string;
  /** Leaves standard input open, for `onSpawn` to write to. */
  keepInputOpen?: boolean;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  timeoutMs?: number;
  /** Gives access to the running command, to read its output early or to interrupt it. */
  onSpawn?: (child: ChildProcess) => void;
}

const KILLED = 137;

/** Runs a command to its end. It rejects only when the program cannot be started. */
export function runCommand(file: string, args: string[], options: CommandOptions = {}): Promise<CommandResult> {
  const { input, env, cwd, timeoutMs = 120_000, onSpawn } = options;
  return new Promise((resolve, reject) => {
    const child = spawn(file, args, { env, cwd });
    const output = { stdout: '', stderr: '' };
    const timer = setTimeout(() => {
      output.stderr += `\nKilled by the lab after ${timeoutMs / 1000} s`;
      child.kill('SIGKILL');
    }, timeoutMs);
    child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
    child.on('error', (error) => {
      clearTimeout(timer);
      reject(error);
    });
    child.on('close', (code) => {
      clearTimeout(timer);
      resolve({ exitCode: code ?? KILLED, ...output });
    });
    // A command may end without reading its input; its exit code tells the story.
    child.stdin.on('error', () => undefined);
    if (!options.keepInputOpen) child.stdin.end(input);
    onSpawn?.(child);
  });
}

/** The output of a command that has to succeed. */
export async function succeed(command: Promise<CommandResult>, what: string): Promise<string> {
  const { exitCode, stdout, stderr } = await command;
  if (exitCode !== 0) throw new Error(`${what} exited with ${exitCode}: ${(stderr || stdout).trim().slice(-2000)}`);
  return stdout;
}
