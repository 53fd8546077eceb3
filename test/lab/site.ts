import { spawn, type ChildProcess } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { setPriority, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { runCommand, type CommandOptions, type CommandResult } from './command.js';
import { Daemon } from './daemon.js';
import { GiveUp, until } from './until.js';

/**
 * Each line of input is the current list of our children. The input ends when this process does, however that happens:
 * exit handlers would miss SIGKILL, and never run inside a jest sandbox.
 */
const WATCHDOG = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids; rm -rf -- "$1"';
const RANGE_LOCK_PORT = 2378;

/** Several labs share the cores in a jest run, so each spends as little of them as it can. A benchmark changes nothing. */
export const sharesCores = (): boolean => process.env.JEST_WORKER_ID !== undefined;

/** A probe has only a second, so the guard and the CLI come before servers that are starting. */
export function favour(pid: number | undefined): void {
  if (pid === undefined || !sharesCores()) return;
  try {
    setPriority(pid, -10);
  } catch {
    // Only root may. For anyone else the tests are the same, and less patient with a busy machine.
  }
}

export function favoured(options: CommandOptions): CommandOptions {
  const onSpawn = (child: ChildProcess): void => {
    favour(child.pid);
    options.onSpawn?.(child);
  };
  return { ...options, onSpawn };
}

/** Where one lab lives: a private folder, a range of loopback addresses, and every process started there. */
export class Site {
  private readonly children = new Set<ChildProcess>();
  private readonly cleanups: (() => unknown)[] = [];
  private readonly watchdog: ChildProcess;
  private lastHost = 0;
  private closing?: Promise<void>;

  private constructor(
    readonly dir: string,
    private readonly rangeLock: Server,
  ) {
    this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', dir], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.watchdog.unref();
    (this.watchdog.stdin as Socket).unref();
  }

  static async open(): Promise<Site> {
    const rangeLock = await claimAddressRange();
    return new Site(mkdtempSync(join(tmpdir(), 'etcd-guard-lab-')), rangeLock);
  }

  /** An address that nothing else on this machine uses, so every server can have its usual port. */
  nextAddress(): string {
    if (this.lastHost >= 253) throw new Error('This lab has used all 253 of its addresses');
    return (this.rangeLock.address() as AddressInfo).address.replace(/\d+$/, String(++this.lastHost));
  }

  /** Writes a file under the site's folder, and returns its path. */
  write(name: string, content: string): string {
    const path = join(this.dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  }

  /** Children inherit only PATH: no kubeconfig, proxy, ETCD_* or ETCD_GUARD_* variable of the user's reaches them. */
  environment(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
    // A Go program spends less with one thread and fewer collections.
    const thrift = sharesCores() ? { GOMAXPROCS: '1', GOGC: '400' } : {};
    return { PATH: process.env.PATH, HOME: this.dir, ...thrift, ...extra };
  }

  run(file: string, args: string[], options: CommandOptions = {}): Promise<CommandResult> {
    this.assertOpen(file);
    return runCommand(file, args, {
      ...options,
      env: this.environment(options.env),
      onSpawn: (child) => {
        this.adopt(child);
        options.onSpawn?.(child);
      },
    });
  }

  /** Starts a server. Runs under the same name append to the same log. */
  start(name: string, command: string[], env: NodeJS.ProcessEnv = {}): Daemon {
    this.assertOpen(name);
    const logFile = join(this.dir, `${name}.log`);
    const log = openSync(logFile, 'a');
    const child = spawn(command[0]!, command.slice(1), { env: this.environment(env), stdio: ['ignore', log, log] });
    closeSync(log);
    this.adopt(child);
    return new Daemon(name, child, logFile);
  }

  /** Cleanups begin in reverse order, just before the processes are killed. */
  onClose(cleanup: () => unknown): void {
    this.cleanups.unshift(cleanup);
  }

  /** `until`, for a wait in the background: it gives up when the lab stops. */
  readonly until: typeof until = (condition, what, timeoutMs) =>
    until(
      () => {
        if (this.closing) throw new GiveUp(`The lab stopped during the wait for ${what}`);
        return condition();
      },
      what,
      timeoutMs,
    );

  close(): Promise<void> {
    return (this.closing ??= this.tearDown());
  }

  private async tearDown(): Promise<void> {
    const outcomes = await Promise.allSettled([
      ...this.cleanups.map(async (cleanup) => cleanup()),
      ...[...this.children].map((child) => child.kill('SIGKILL') && once(child, 'exit')),
    ]);
    this.watchdog.ref();
    this.watchdog.stdin?.end();
    await once(this.watchdog, 'exit');
    this.rangeLock.close();
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure) throw failure.reason;
  }

  private assertOpen(what: string): void {
    if (this.closing) throw new Error(`Cannot start ${what}: the lab has stopped`);
  }

  private adopt(child: ChildProcess): void {
    if (child.pid === undefined) return;
    const tellWatchdog = (): unknown =>
      this.watchdog.stdin?.write(`${[...this.children].map(({ pid }) => pid).join(' ')}\n`);
    this.children.add(child);
    tellWatchdog();
    child.once('exit', () => {
      this.children.delete(child);
      tellWatchdog();
    });
  }
}

/** A listening socket is the claim on 127.a.b.0/24: the kernel grants it once, and frees it when its owner dies. */
async function claimAddressRange(): Promise<Server> {
  for (let attempt = 1; ; attempt++) {
    const server = createServer((socket) => socket.destroy()).unref();
    try {
      await once(server.listen(RANGE_LOCK_PORT, `127.${randomInt(16, 250)}.${randomInt(256)}.254`), 'listening');
      return server;
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code === 'EADDRINUSE' && attempt < 100) continue;
      throw new Error('The lab needs all of 127.0.0.0/8 on the loopback interface, as Linux has it', { cause });
    }
  }
}

/** For addresses that labs share, such as ::1. */
export async function freePort(host: string): Promise<number> {
  const server = createServer();
  await once(server.listen(0, host), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
