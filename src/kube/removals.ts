import * as z from 'zod';
import { parseMemberId } from '../core/addresses.js';
import { removalConditions } from '../core/conditions.js';
import type { LogPosition, RemovalList, RemovalRecord, RemovalSpec, RemovalStatus } from '../core/model.js';
import { API_VERSION, CONTROL_PLANE_QUORUM, POSITION_ANNOTATION, RECORD_UID_ANNOTATION } from '../core/names.js';
import type { RemovalStore } from '../core/ports.js';
import { toText } from '../core/report.js';
import type { KubeApi } from './api.js';
import { type Metadata, metadataSchema, savedSnapshotSchema, timestamp } from './objects.js';
import { Resource } from './resource.js';
import { type Watcher, watchMetadata, type WatchOptions } from './watch.js';

const id = z.string().transform(parseMemberId).pipe(z.string());

export const removalSpecSchema = z.object({
  quorum: z.string().default(CONTROL_PLANE_QUORUM),
  clusterId: id,
  memberId: id,
  memberName: z.string().default(''),
  nodeName: z.string().optional(),
  intent: z.enum(['NodeDeleted', 'RemoveAnnotation', 'Requested']).default('Requested'),
  allowHealthy: z.boolean().default(false),
  requestedBy: z.string().default(''),
  reason: z.string().default(''),
});

/** Velero puts this on all that it restores, so it also gives away a copy of a record that was never marked. */
const RESTORED_LABEL = 'velero.io/restore-name';

function originOf({
  uid,
  labels,
  annotations,
}: Pick<Metadata, 'uid' | 'labels' | 'annotations'>): RemovalRecord['origin'] {
  const marked = annotations[RECORD_UID_ANNOTATION];
  if (marked !== undefined) return marked === uid ? 'own' : 'copy';
  return RESTORED_LABEL in labels ? 'copy' : 'unmarked';
}

function parsePosition(text = ''): LogPosition | undefined {
  const [, raftIndex, revision] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  return revision === undefined ? undefined : { raftIndex: Number(raftIndex), revision: Number(revision) };
}

function positionAnnotation(position: LogPosition | undefined): Record<string, string> {
  return position ? { [POSITION_ANNOTATION]: `${position.raftIndex}/${position.revision}` } : {};
}

const removalSchema = z
  .object({
    metadata: metadataSchema.extend({ creationTimestamp: timestamp }),
    spec: removalSpecSchema,
    status: z
      .object({
        phase: z.enum(['Pending', 'Blocked', 'Removing', 'Succeeded', 'Cancelled']).default('Pending'),
        code: z.string().optional(),
        message: z.string().optional(),
        updatedAt: timestamp.optional(),
        snapshot: savedSnapshotSchema,
      })
      .prefault({}),
  })
  .transform(({ metadata, spec, status }): RemovalRecord => ({
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    createdAt: metadata.creationTimestamp,
    origin: originOf(metadata),
    position: parsePosition(metadata.annotations[POSITION_ANNOTATION]),
    spec,
    status,
  }));

export class KubeRemovalStore implements RemovalStore {
  readonly resource: Resource<RemovalRecord>;
  private changes = 0;
  private isWatched = false;

  constructor(private readonly api: KubeApi) {
    this.resource = new Resource(api, 'EtcdMemberRemoval', removalSchema);
  }

  /** Stays the same only while the watch sees no change. Take it before a list. */
  get generation(): number | undefined {
    return this.isWatched ? this.changes : undefined;
  }

  async list(): Promise<RemovalList> {
    const list = await this.resource.list();
    return { records: list?.valid ?? [], invalid: list?.invalid ?? [], crdMissing: !list };
  }

  /** Calls `onAdded` for each new record, until the signal aborts. */
  watchNew(options: WatchOptions, onAdded: () => void, signal: AbortSignal): Promise<void> {
    const { path } = this.resource;
    const list = async (): Promise<string> =>
      ((await this.api.custom.listClusterCustomObject({ ...path, limit: 1 })) as { metadata: Metadata }).metadata
        .resourceVersion;
    const watcher: Watcher = {
      list,
      opened: () => (this.isWatched = true),
      changed: (_, type) => {
        this.changes += 1;
        if (type === 'ADDED') onAdded();
      },
      lost: () => {
        this.changes += 1;
        this.isWatched = false;
      },
    };
    return watchMetadata(options, `/apis/${API_VERSION}/${path.plural}`, watcher, signal);
  }

  read(name: string): Promise<RemovalRecord | undefined> {
    return this.resource.read(name);
  }

  create(name: string, spec: RemovalSpec, position?: LogPosition): Promise<RemovalRecord | undefined> {
    return this.resource.create(name, { spec }, positionAnnotation(position));
  }

  mark(base: RemovalRecord, position?: LogPosition): Promise<RemovalRecord | undefined> {
    return this.resource.annotate(base, { [RECORD_UID_ANNOTATION]: base.uid, ...positionAnnotation(position) });
  }

  setStatus(base: RemovalRecord, status: RemovalStatus & { updatedAt: number }): Promise<RemovalRecord | undefined> {
    return this.resource.replaceStatus(base, {
      spec: base.spec,
      status: { ...status, updatedAt: toText(status.updatedAt), conditions: removalConditions(status, base.createdAt) },
    });
  }

  async delete(name: string): Promise<void> {
    await this.resource.delete(name);
  }

  /** Deletes it only at this version, so that a removal which has just begun is not lost. False if it has changed. */
  withdraw({ name, resourceVersion }: RemovalRecord): Promise<boolean> {
    return this.resource.delete(name, resourceVersion);
  }
}
