/**
 * `snapshots.dir` may hold other people's files under any name, and a removal's record may be deleted at any time. So
 * neither says which files are ours. Each snapshot has a receipt in a hidden folder beside it, with its size and the
 * checksum that ends it, and a file is ours only while it matches its receipt.
 *
 * The receipt is written before the file gets its name. A crash in between leaves a receipt that matches nothing,
 * which is harmless, and never a snapshot that nobody would prune.
 */
import { randomUUID } from 'node:crypto';
import { link, lstat, mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { RemovalRecord } from '../core/model.js';
import { DIGEST_BYTES } from '../etcd/snapshot-checksum.js';
import { syncToDisk } from '../etcd/snapshot.js';

const RECEIPTS = '.etcd-guard';
/** A record's name may be as long as a file's, which leaves no room for an ending. */
const MAX_STEM = 200;
/** A younger receipt may be waiting for its file. */
const STALE_RECEIPT_MS = 60_000;
/** A file system may round a file's time, or take it from another machine. */
const FILE_TIME_SLACK_MS = 3000;

const receiptSchema = z.object({
  file: z.string().refine((file) => file === basename(file)),
  quorum: z.string(),
  takenAt: z.iso.datetime(),
  content: z.string(),
});

type Receipt = z.output<typeof receiptSchema>;

/** Its size and its checksum. Undefined unless it is a plain file. */
async function contentOf(path: string): Promise<string | undefined> {
  const stats = await lstat(path).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (!stats?.isFile()) return undefined;
  const file = await open(path);
  const { buffer } = await file
    .read(Buffer.alloc(DIGEST_BYTES), 0, DIGEST_BYTES, Math.max(0, stats.size - DIGEST_BYTES))
    .finally(() => file.close());
  return `${stats.size}:${buffer.toString('hex')}`;
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** Unlike a rename, a link fails if the name has been taken meanwhile. Some network file systems have no links. */
async function nameWithoutReplacing(from: string, to: string): Promise<void> {
  await link(from, to).catch(async (error: unknown) => {
    if (!['EPERM', 'ENOTSUP', 'ENOSYS'].includes(codeOf(error) ?? '')) throw error;
    await rename(from, to);
  });
}

/** The snapshots that the guard has written into one folder. */
export class SnapshotFolder {
  constructor(private readonly dir: string) {}

  /** Names a finished file after its removal, with a number if that name is taken, and gives its path. */
  async add(partial: string, removal: string, about: Pick<Receipt, 'quorum' | 'takenAt'>): Promise<string> {
    // Some file systems ignore case.
    const taken = new Set((await readdir(this.dir)).map((name) => name.toLowerCase()));
    const stem = removal.slice(0, MAX_STEM);
    let file = `${stem}.db`;
    for (let number = 2; taken.has(file); number++) file = `${stem}_${number}.db`;
    await this.writeReceipt({ ...about, file }, partial);
    await nameWithoutReplacing(partial, join(this.dir, file));
    return join(this.dir, file);
  }

  /**
   * Gives a receipt to a snapshot of 0.1.0, which wrote none. The file must be where its record says, of that size, and
   * last written during that removal: the operator may have put another in its place since.
   */
  async adopt({ name, spec, status: { snapshot, updatedAt = 0 } }: RemovalRecord): Promise<void> {
    const file = `${name}.db`;
    const path = join(this.dir, file);
    if (snapshot?.path !== path) return;
    const stats = await lstat(path).catch(() => undefined);
    if (!stats?.isFile() || stats.size !== snapshot.bytes) return;
    const began = Date.parse(snapshot.takenAt);
    const isOfThatTime =
      stats.mtimeMs >= began - FILE_TIME_SLACK_MS && stats.mtimeMs <= Math.max(began, updatedAt) + FILE_TIME_SLACK_MS;
    if (!isOfThatTime || (await this.receipts()).some(({ receipt }) => receipt.file === file)) return;
    await this.writeReceipt({ file, quorum: spec.quorum, takenAt: new Date(began).toISOString() }, path);
  }

  /** Keeps `keep` snapshots of this etcd. `newest` is always among them, since a clock may have been set back. */
  async prune(quorum: string, keep: number, newest: string): Promise<void> {
    const receipts = (await this.receipts()).filter(({ receipt }) => receipt.quorum === quorum);
    receipts.sort((a, b) => Date.parse(b.receipt.takenAt) - Date.parse(a.receipt.takenAt));
    const kept = new Set([newest]);
    for (const { path: receiptPath, receipt } of receipts) {
      const path = join(this.dir, receipt.file);
      if ((await contentOf(path)) !== receipt.content) {
        if (Date.now() - (await lstat(receiptPath)).mtimeMs > STALE_RECEIPT_MS) await rm(receiptPath, { force: true });
      } else if (kept.has(path) || kept.size < keep) {
        kept.add(path);
      } else {
        await rm(path, { force: true });
        await rm(receiptPath, { force: true });
      }
    }
  }

  private async writeReceipt(about: Omit<Receipt, 'content'>, snapshot: string): Promise<void> {
    const folder = join(this.dir, RECEIPTS);
    const path = join(folder, `${randomUUID()}.json`);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(path, JSON.stringify({ ...about, content: await contentOf(snapshot) }), { flag: 'wx' });
    await syncToDisk(path);
    await syncToDisk(folder);
  }

  /** One that cannot be read proves nothing, and is passed over. */
  private async receipts(): Promise<{ path: string; receipt: Receipt }[]> {
    const folder = join(this.dir, RECEIPTS);
    const paths = (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
    const read = await Promise.allSettled(
      paths.map(async (path) => ({ path, receipt: receiptSchema.parse(JSON.parse(await readFile(path, 'utf8'))) })),
    );
    return read.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  }
}
