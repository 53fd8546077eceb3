import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';

export const DIGEST_BYTES = 32;

/** etcd ends a snapshot with the SHA-256 of all that came before. Its tools check that only when they restore. */
export class SnapshotChecksum {
  private readonly hash = createHash('sha256');
  /** Not hashed yet, because the digest may be in them. */
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;

  update(chunk: Buffer): void {
    this.tail.push(chunk);
    this.tailBytes += chunk.length;
    for (let [first] = this.tail; first && this.tailBytes - first.length >= DIGEST_BYTES; [first] = this.tail) {
      this.hash.update(first);
      this.tailBytes -= first.length;
      this.tail.shift();
    }
  }

  verify(): void {
    const tail = Buffer.concat(this.tail);
    if (!this.hash.update(tail.subarray(0, -DIGEST_BYTES)).digest().equals(tail.subarray(-DIGEST_BYTES)))
      throw new Error('it does not end with its own SHA-256, so it is cut short, damaged or no snapshot');
  }
}

export async function verifySnapshotFile(path: string): Promise<void> {
  const checksum = new SnapshotChecksum();
  for await (const chunk of createReadStream(path)) checksum.update(chunk as Buffer);
  checksum.verify();
}
