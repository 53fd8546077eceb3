import { mkdir } from 'node:fs/promises';
import { hostname, networkInterfaces } from 'node:os';
import type { Settings } from '../config/settings.js';
import { machinesIn } from '../core/matching.js';
import { hostOf } from '../core/members.js';
import type { RemovalRecord, SavedSnapshot } from '../core/model.js';
import { isFinished, type RemovalCall } from '../core/removal/records.js';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import { placeOf, snapshotSource } from '../core/snapshots.js';
import { isControlPlane, type View } from '../core/view.js';
import type { Connections } from '../etcd/connections.js';
import { clearPartialFiles } from '../etcd/partial-files.js';
import { saveSnapshot } from '../etcd/snapshot.js';
import { collectGarbageWhileStreaming } from '../runtime/memory.js';
import { SnapshotFolder } from './snapshot-folder.js';
import { SnapshotGate, type SnapshotTaker } from './snapshot-gate.js';

export interface SnapshotterOptions {
  dir: string;
  keep: number;
  /** The folder is a volume, which every replica may have written to. */
  existingClaim?: string;
  /** How long one reconcile waits for a snapshot. */
  waitMs?: number;
  connections: Connections;
  /** The Node whose host this process runs on, if it was told. */
  nodeName?: string;
  clock: Clock;
  log: Log;
}

/** Writes the snapshots that come before removals, and keeps the folder to its size. */
export class Snapshotter implements SnapshotTaker {
  readonly gate: SnapshotGate;
  private readonly folder: SnapshotFolder;
  /** The UIDs of the records whose snapshots have been looked for. Undefined until the first look. */
  private lookedFor?: Set<string>;
  private readonly stopped = new AbortController();
  private running: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: SnapshotterOptions) {
    this.gate = new SnapshotGate(this, options.clock, options.log, options.waitMs);
    this.folder = new SnapshotFolder(options.dir);
  }

  /** Undefined where no folder is set. */
  static for(
    { dir, keep, existingClaim }: Settings['snapshots'],
    parts: Omit<SnapshotterOptions, 'dir' | 'keep' | 'existingClaim'>,
  ): Snapshotter | undefined {
    return dir === undefined ? undefined : new Snapshotter({ ...parts, dir, keep, existingClaim });
  }

  /** One at a time. `records` are this etcd's. */
  take(view: View, call: RemovalCall, records: RemovalRecord[]): Promise<SavedSnapshot> {
    const taking = this.running.then(() => this.save(view, call, records));
    this.running = taking.catch(() => undefined);
    return taking;
  }

  /**
   * In the background, clears what a killed replica left, and takes over the snapshots that only these records know of.
   * That cannot wait for the next snapshot, since the records may be gone by then.
   */
  tidy(records: RemovalRecord[]): void {
    const { lookedFor } = this;
    const finished = records.filter((record) => isFinished(record) && record.status.snapshot);
    const fresh = finished.filter(({ uid }) => !lookedFor?.has(uid));
    this.lookedFor = new Set(finished.map(({ uid }) => uid));
    if (lookedFor && fresh.length === 0) return;
    this.running = this.running
      .then(async () => {
        await this.adopt(fresh);
        await clearPartialFiles(this.options.dir, this.stopped.signal);
      })
      .catch((error: unknown) => this.warnOfPruning(error));
  }

  /** Resolves once no partial file is left. */
  async stop(): Promise<void> {
    this.stopped.abort();
    await this.running;
  }

  private async save(view: View, call: RemovalCall, records: RemovalRecord[]): Promise<SavedSnapshot> {
    const { dir, keep, connections, clock, log, nodeName: host = hostname() } = this.options;
    const source = snapshotSource(view);
    if (!source) throw new Error('no member that is known to be sound answers');
    if (isControlPlane(view) && this.runsOnHostOf(call))
      throw new Error(`it would be kept on ${host}, which is leaving; the removal must be done from another host`);
    const takenAt = new Date(clock.now()).toISOString();
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const { path, bytes } = await saveSnapshot(connections, source.id, dir, {
      signal: this.stopped.signal,
      name: (partial) => this.folder.add(partial, call.record.name, { quorum: view.quorum, takenAt }),
      onProgress: collectGarbageWhileStreaming(),
    }).catch((cause: unknown) => {
      throw new Error(`${host}:${dir}`, { cause });
    });
    const snapshot = { clusterId: call.claim.clusterId, takenAt, host, path, bytes };
    log.info({ code: 'SnapshotSaved', quorum: view.quorum, bytes }, `the snapshot is ${placeOf(snapshot)}`);
    await this.adopt(records)
      .then(() => this.folder.prune(view.quorum, keep, path))
      .catch((error: unknown) => this.warnOfPruning(error));
    return snapshot;
  }

  private runsOnHostOf({ target }: RemovalCall): boolean {
    const { nodeName } = this.options;
    if (nodeName !== undefined && nodeName === hostOf(target)?.name) return true;
    const own = Object.values(networkInterfaces()).flatMap((each) => each?.filter(({ internal }) => !internal) ?? []);
    return machinesIn(target.peerURLs).some((host) => own.some(({ address }) => address === host));
  }

  /** Another host's record says nothing about a file of the same name on this one. */
  private async adopt(records: RemovalRecord[]): Promise<void> {
    const { existingClaim, nodeName } = this.options;
    const ownNames = [nodeName?.toLowerCase(), hostname().toLowerCase()];
    for (const record of records) {
      const host = record.status.snapshot?.host.toLowerCase();
      if (host !== undefined && (existingClaim !== undefined || ownNames.includes(host)))
        await this.folder.adopt(record);
    }
  }

  private warnOfPruning(error: unknown): void {
    this.options.log.warn({ code: 'PruneFailed' }, describeError(error));
  }
}
