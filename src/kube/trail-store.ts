import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod';
import type { SectionName } from '../core/trail/entry.js';
import { addEntries, type Section, SECTION_BYTES, sumDropped, trim } from '../core/trail/section.js';
import { commits, unlessMissing } from './api-error.js';
import type { KubeApi } from './api.js';

const KEY = 'entries.json.gz';
const MAX_CONFLICTS = 5;
/** Enough for every replica to write several times while one of them tries again. */
const BATCHES_REMEMBERED = 64;

const time = z.number().min(0).max(8.64e15);
const optional = z.string().optional();

/** Loose, so that what a later release adds is written back whole. */
const sectionSchema = z.looseObject({
  entries: z.array(
    z.looseObject({
      firstAt: time,
      at: time,
      count: z.number(),
      user: z.string(),
      claimedUser: optional,
      operation: z.string(),
      decision: z.string(),
      code: z.string(),
      node: optional,
      object: optional,
      member: optional,
      policy: optional,
      message: z.string(),
      reason: optional,
      etcd: z
        .looseObject({
          quorum: z.string(),
          voters: z.number().optional(),
          healthyVoters: z.number().optional(),
          unhealthy: z.array(z.string()).optional(),
        })
        .optional(),
      removal: optional,
    }),
  ),
  dropped: z.looseObject({ count: z.number(), until: time }).optional(),
  batches: z.array(z.string()).default([]),
});

type StoredSection = Section & { batches: string[] };

/** Entries to add. A write that timed out may have committed, so its repeat has the same `id`, and is counted once. */
export interface Batch extends Section {
  id: string;
}

export class DamagedSection extends Error {}

export function configMapOf(section: SectionName): string {
  return `etcd-guard-history-${section}`;
}

/**
 * The audit trail, in one ConfigMap for each section. The chart does not render them, so no upgrade or sync resets them,
 * and they outlast an uninstall. etcd keeps a whole copy for each write until it compacts, which is why they are compressed.
 */
export class TrailStore {
  constructor(
    private readonly api: KubeApi,
    private readonly namespace: string,
  ) {}

  async read(section: SectionName): Promise<Section> {
    return this.open(await this.find(section));
  }

  /** A compare-and-swap, since every replica writes. Gives the section as it is afterwards. */
  async append(section: SectionName, batch: Batch, now: number): Promise<Section> {
    // A clock that has jumped ahead must not wipe the trail.
    const prudentNow = Math.min(now, Date.now() + this.api.clockSkewMs);
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const found = await this.find(section);
      const stored = await this.open(found);
      if (stored.batches.includes(batch.id)) return stored;
      const entries = addEntries(stored.entries, batch.entries);
      const trimmed = trim({ entries, dropped: sumDropped(stored.dropped, batch.dropped) }, prudentNow);
      const isSame =
        trimmed.entries.length === stored.entries.length &&
        trimmed.entries.every((entry, index) => entry === stored.entries[index]);
      if (isSame && trimmed.dropped?.count === stored.dropped?.count) return stored;
      const batches = [...stored.batches, batch.id].slice(-BATCHES_REMEMBERED);
      if (await this.write(section, found, { ...stored, ...trimmed, batches })) return trimmed;
    }
    throw new Error(`others kept writing ${configMapOf(section)} first, or its namespace is missing`);
  }

  private find(section: SectionName): Promise<V1ConfigMap | undefined> {
    const { api, namespace } = this;
    return unlessMissing(api.core.readNamespacedConfigMap({ namespace, name: configMapOf(section) }));
  }

  /** What cannot be read is never overwritten. */
  private async open(found: V1ConfigMap | undefined): Promise<StoredSection> {
    const data = found?.binaryData?.[KEY];
    if (data === undefined) return { entries: [], batches: [] };
    try {
      const json = await promisify(gunzip)(Buffer.from(data, 'base64'), { maxOutputLength: 8 * SECTION_BYTES });
      return sectionSchema.parse(JSON.parse(json.toString()));
    } catch {
      const name = `${this.namespace}/${found?.metadata?.name ?? ''}`;
      throw new DamagedSection(`the ConfigMap ${name} is damaged; delete it, and the guard starts a new one`);
    }
  }

  private async write(section: SectionName, over: V1ConfigMap | undefined, content: StoredSection): Promise<boolean> {
    const { api, namespace } = this;
    const name = configMapOf(section);
    const data = (await promisify(gzip)(JSON.stringify(content))).toString('base64');
    const metadata = over?.metadata ?? { name, labels: { 'app.kubernetes.io/name': 'etcd-guard' } };
    const body = { metadata, data: over?.data, binaryData: { ...over?.binaryData, [KEY]: data } };
    return commits(
      over
        ? api.core.replaceNamespacedConfigMap({ namespace, name, body })
        : api.core.createNamespacedConfigMap({ namespace, body }),
    );
  }
}
