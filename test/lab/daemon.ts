import type { ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { GiveUp, until } from './until.js';

const FREEZE_PATIENCE_MS = 2000;

function hasRunningThread(pid: number): boolean {
  const isRunning = (thread: string): boolean =>
    !/\) [TZX] /.test(readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8'));
  try {
    return readdirSync(`/proc/${pid}/task`).some(isRunning);
  } catch {
    return false;
  }
}

/** One run of a long-lived program, with its output in a file. */
export class Daemon {
  /** The exit code, or null when a signal ended it. */
  readonly exited: Promise<number | null>;
  running = true;
  frozen = false;
  private spawnError = '';

  constructor(
    readonly name: string,
    private readonly child: ChildProcess,
    readonly logFile: string,
  ) {
    this.exited = new Promise((resolve) => {
      const end = (code: number | null): void => {
        this.running = this.frozen = false;
        resolve(code);
      };
      child.once('exit', end).once('error', (error) => {
        this.spawnError = error.message;
        end(null);
      });
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  output(): string {
    return readFileSync(this.logFile, 'utf8') + this.spawnError;
  }

  /** Returns once it has stopped. On a busy machine, its threads go on answering for a while after the signal. */
  freeze(): void {
    this.frozen = this.child.kill('SIGSTOP');
    const deadline = Date.now() + FREEZE_PATIENCE_MS;
    while (this.frozen && hasRunningThread(this.pid!) && Date.now() < deadline)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
  }

  thaw(): void {
    this.child.kill('SIGCONT');
    this.frozen = false;
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }

  /** Asks it to stop, and kills it after the grace period, as a kubelet does. */
  async stop(graceMs = 30_000): Promise<number | null> {
    this.child.kill('SIGTERM');
    this.thaw();
    const timer = setTimeout(() => this.child.kill('SIGKILL'), graceMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  /** Waits for a sign of life. If the program dies or the sign never comes, the error has the end of its output. */
  async until(condition: () => unknown, what: string, timeoutMs = 120_000): Promise<void> {
    const whileRunning = (): unknown => {
      if (!this.running) throw new GiveUp(`${this.name} exited during the wait for ${what}`);
      return condition();
    };
    try {
      await until(whileRunning, what, timeoutMs);
    } catch (cause) {
      throw new Error(`${(cause as Error).message}\n${this.output().slice(-3000)}`, { cause });
    }
  }
}
