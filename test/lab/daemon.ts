import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { GiveUp, until } from './until.js';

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

  freeze(): void {
    this.frozen = this.child.kill('SIGSTOP');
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
