import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { open, statfs } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../core/runtime.js';
import { formatBytes } from '../core/wording/text.js';
import type { Connections } from './connections.js';
import { READ } from './endpoint-probe.js';
import type { Endpoint } from './endpoint.js';
import { clearPartialFiles, withPartialFile } from './partial-files.js';
import { SnapshotChecksum } from './snapshot-checksum.js';

export interface SnapshotOptions {
  signal: AbortSignal;
  /** Gives the verified file its name in the folder, and resolves with that path. */
  name(partial: string): Promise<string>;
  onProgress?(bytes: number, total: number): void;
}

/** The disk may be etcd's own, which needs room for its next log segments. */
const MAX_HEADROOM_BYTES = 256 * 2 ** 20;
const WRITE_BUFFER_BYTES = 2 ** 20;
const FLUSH_EVERY_MS = 100;
const LOGIN_TIMEOUT_MS = 3000;

async function assertRoom(folder: string, bytes: number): Promise<void> {
  const { bavail, bsize } = await statfs(folder);
  const needed = bytes + Math.min(bytes, MAX_HEADROOM_BYTES);
  if (bavail * bsize < needed) throw new Error(`no space left on its disk, which needs ${formatBytes(needed)} free`);
}

async function* verifiedBlobs(endpoint: Endpoint, folder: string, options: SnapshotOptions): AsyncGenerator<Buffer> {
  const checksum = new SnapshotChecksum();
  let bytes = 0;
  let total = 0;
  for await (const responses of endpoint.snapshot(options.signal)) {
    for (const { blob, remaining_bytes: remaining } of responses) {
      if (bytes === 0) await assertRoom(folder, (total = blob.length + Number(remaining)));
      bytes += blob.length;
      checksum.update(blob);
      yield blob;
    }
    if (total > 0) options.onProgress?.(Math.min(bytes, total), total);
  }
  checksum.verify();
}

export async function syncToDisk(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}

/** Flushes a file as it grows, and once it is written. One flush of it all would hold up etcd's own writes to that disk. */
async function flushUntil(written: Promise<void>, path: string): Promise<void> {
  const ended = written.then(() => true);
  for (let isWritten = false; !isWritten;) {
    isWritten = await Promise.race([ended, sleep(FLUSH_EVERY_MS, false)]);
    await syncToDisk(path);
  }
}

/** Streams a member's database to a file in the folder that only its owner can read. It appears whole, or not at all. */
export async function saveSnapshot(
  connections: Connections,
  memberId: string,
  folder: string,
  options: SnapshotOptions,
): Promise<{ path: string; bytes: number }> {
  const url = connections.routes.get(memberId);
  if (url === undefined) throw new Error(`member ${memberId} has not been reached`);
  await clearPartialFiles(folder, options.signal);
  const endpoint = connections.to(url);
  // This logs in, if etcd wants that. Without quorum it fails, and a snapshot is then worth all the more.
  await endpoint.kv.range(READ, { deadline: Date.now() + LOGIN_TIMEOUT_MS }).catch(() => undefined);
  return withPartialFile(folder, async (partial) => {
    const file = createWriteStream(partial, { flags: 'wx', mode: 0o600, highWaterMark: WRITE_BUFFER_BYTES });
    const closed = new Promise<void>((resolve) => file.once('close', resolve));
    try {
      await once(file, 'open');
      await flushUntil(pipeline(verifiedBlobs(endpoint, folder, options), file), partial);
      const path = await options.name(partial);
      await syncToDisk(folder);
      return { path, bytes: file.bytesWritten };
    } catch (error) {
      file.destroy();
      await closed;
      // The temporary name differs each time, and would make the same failure look like a new one.
      throw new Error(describeError(error).replaceAll(partial, folder));
    }
  });
}
