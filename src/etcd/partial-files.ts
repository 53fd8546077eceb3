/**
 * A snapshot is written under a temporary name, which a killed process leaves behind. The next snapshot in that folder
 * clears such files, but another process may be writing one: a second replica, or the CLI on the host.
 *
 * So the name says who writes it. A process in the writer's own PID namespace looks it up in /proc. Any other, such as
 * the container that replaces a killed one, watches the file, which its writer touches every second.
 */
import { createHash, randomBytes } from 'node:crypto';
import { lstat, readdir, readFile, readlink, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const PARTIAL = /^\.etcd-guard-[0-9a-f]{12}(?:-(?<space>[0-9a-f]+)-(?<pid>\d+)-(?<started>\d+))?\.partial$/;
const TOUCH_MS = 1000;
const WATCH_MS = 10_000;
/** For a file that does not name its writer. Such a writer gives up long before its stream has been idle for this long. */
const ABANDONED_MS = 5 * 60_000;
const UNKNOWN_SPACE = '0';

/** The same for all processes that see one another under the same PIDs. */
async function processSpace(): Promise<string> {
  try {
    if ((await readlink('/proc/self')) !== String(process.pid)) return UNKNOWN_SPACE;
    const boot = await readFile('/proc/sys/kernel/random/boot_id');
    const namespace = await readlink('/proc/self/ns/pid');
    return createHash('sha256').update(boot).update(namespace).digest('hex').slice(0, 16);
  } catch {
    return UNKNOWN_SPACE;
  }
}

/** In clock ticks, which tell a process from a later one with its PID. Undefined once it has ended. */
async function startOf(pid: number): Promise<string | undefined> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}

/** /proc may hide another user's process. */
function isAnotherUsers(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

async function isTouched(path: string, lastMs: number, signal: AbortSignal): Promise<boolean> {
  for (let waited = 0; waited < WATCH_MS; waited += TOUCH_MS / 4) {
    await sleep(TOUCH_MS / 4, undefined, { signal });
    if ((await lstat(path)).mtimeMs !== lastMs) return true;
  }
  return false;
}

async function isAbandoned(
  path: string,
  writer: Partial<Record<string, string>>,
  signal: AbortSignal,
): Promise<boolean> {
  const { space, pid, started } = writer;
  if (space !== UNKNOWN_SPACE && space === (await processSpace())) {
    const running = await startOf(Number(pid));
    return running === undefined ? !isAnotherUsers(Number(pid)) : running !== started;
  }
  const { mtimeMs } = await lstat(path);
  if (space === undefined) return Date.now() - mtimeMs > ABANDONED_MS;
  return !(await isTouched(path, mtimeMs, signal));
}

/** Never rejects: a file that cannot be cleared is no reason to go without a snapshot. */
export async function clearPartialFiles(folder: string, signal: AbortSignal): Promise<void> {
  const names = await readdir(folder).catch(() => []);
  await Promise.allSettled(
    names.map(async (name) => {
      const writer = PARTIAL.exec(name)?.groups;
      const path = join(folder, name);
      if (writer && (await isAbandoned(path, writer, signal))) await rm(path);
    }),
  );
}

/** Gives `write` a temporary path in the folder. Whatever is still at that path afterwards is deleted. */
export async function withPartialFile<T>(folder: string, write: (path: string) => Promise<T>): Promise<T> {
  const writer = `${await processSpace()}-${process.pid}-${(await startOf(process.pid)) ?? '0'}`;
  const path = join(folder, `.etcd-guard-${randomBytes(6).toString('hex')}-${writer}.partial`);
  const touching = setInterval(() => void utimes(path, new Date(), new Date()).catch(() => undefined), TOUCH_MS);
  try {
    return await write(path);
  } finally {
    clearInterval(touching);
    await rm(path, { force: true }).catch(() => undefined);
  }
}
