import * as z from 'zod';
import { DIAGNOSES } from '../core/model.js';
import { staleAfter } from '../core/conditions.js';
import type { FindingCode } from '../core/findings/finding.js';
import { MAINTENANCE_STATES } from '../core/maintenance.js';
import type { InvalidRecord } from '../core/model.js';
import { API_VERSION } from '../core/names.js';
import type { QuorumContent, QuorumStore, StoredQuorum } from '../core/ports.js';
import type { KubeApi } from './api.js';
import { ChangeWatch } from './change-watch.js';
import { claimSchema, storedForm } from './claims.js';
import { listOf, metadataSchema, savedSnapshotSchema, timestamp } from './objects.js';
import { Resource } from './resource.js';

const text = z.string();
const optionalText = text.optional();
const optionalNumber = z.number().optional();
const optionalTime = text.refine((time) => !Number.isNaN(Date.parse(time))).optional();

/** A later release may publish one that this one does not know. */
const diagnosis = z.enum(DIAGNOSES).optional().catch(undefined);

const memberSchema = z.object({
  id: text,
  name: text,
  peerURLs: listOf(text),
  clientURLs: listOf(text),
  learner: z.boolean(),
  leader: z.boolean(),
  health: z.enum(['healthy', 'unknown', 'silent']),
  diagnosis,
  contact: z.enum(['full', 'partial', 'fault', 'none']),
  detail: optionalText,
  heardByLeader: z.boolean().optional(),
  peerPortAnswers: z.boolean().optional(),
  since: optionalTime,
  healthySince: optionalTime,
  joiningSince: optionalTime,
  joinedAt: optionalTime,
  match: z.enum(['one', 'none', 'ambiguous']),
  host: optionalText,
  node: optionalText,
  zone: optionalText,
  evidence: z.enum(['member-id', 'distribution-annotation', 'name', 'similar-name', 'peer-address']).optional(),
  leaving: optionalText,
  overridden: z.literal(true).optional(),
  lostHost: z.literal(true).optional(),
  version: optionalText,
  dbSizeBytes: optionalNumber,
  dbSizeInUseBytes: optionalNumber,
  quotaBytes: optionalNumber,
  revision: optionalNumber,
  raftIndex: optionalNumber,
  raftLag: optionalNumber,
  latencyMs: optionalNumber,
});

const reportSchema = z.object({
  system: text,
  topology: z.enum(['Stacked', 'External', 'Absent', 'Unguarded']),
  state: text,
  reachable: z.boolean(),
  cause: optionalText,
  diagnosis,
  quorate: z.boolean(),
  clusterId: optionalText,
  voters: z.number(),
  healthyVoters: z.number(),
  failuresToSpare: z.number(),
  survivesZoneLoss: z.boolean().optional(),
  criticalZones: z.array(text).optional(),
  leader: optionalText,
  members: listOf(memberSchema),
  maintenance: z
    .array(
      z.object({
        node: text,
        memberId: text,
        state: z.enum(MAINTENANCE_STATES),
        user: optionalText,
        since: optionalTime,
      }),
    )
    .optional()
    .catch(undefined),
  alarms: listOf(z.object({ memberId: text, type: text })),
  otherClusters: z.array(z.object({ clusterId: text, url: text })).optional(),
  certificates: z
    .array(z.object({ kind: z.enum(['ca', 'server', 'peer', 'client']), holder: text, notAfter: text }))
    .optional()
    .catch(undefined),
  lastSnapshot: z.object({ takenAt: text, source: text }).optional(),
  findings: listOf(
    z.object({
      // A later release may publish a code that this one does not know.
      code: z.custom<FindingCode>((code) => typeof code === 'string'),
      subject: text,
      message: text,
      fix: listOf(z.object({ text, command: optionalText })),
    }),
  ),
});

const heartbeatSchema = z.object({
  at: timestamp,
  intervalSeconds: z.number(),
  holder: text,
  namespace: text,
  mode: z.enum(['enforce', 'warn']),
});

const conditionSchema = z.object({
  type: text,
  status: z.enum(['True', 'False', 'Unknown']),
  reason: text,
  message: text,
  lastTransitionTime: text,
});

/**
 * A report that cannot be read is simply published again. A claim that cannot be read must never be dropped.
 * `status.objectUID` is the object's own UID. A status that has another is a copy, whose claims were never granted here.
 */
const quorumSchema = z
  .object({
    metadata: metadataSchema,
    status: z
      .looseObject({
        objectUID: optionalText,
        readAs: optionalText,
        reservations: listOf(claimSchema),
        cordons: z
          .array(z.object({ uid: text, nodeVersion: text, user: text, at: timestamp }))
          .optional()
          .catch(undefined),
        gated: z
          .object({ template: text, nodes: listOf(text) })
          .optional()
          .catch(undefined),
        position: z
          .object({ clusterId: text, raftIndex: z.number(), revision: z.number() })
          .optional()
          .catch(undefined),
        heartbeat: heartbeatSchema.optional().catch(undefined),
        savedSnapshot: savedSnapshotSchema,
        conditions: z.array(conditionSchema).optional().catch(undefined),
      })
      .optional(),
  })
  .transform(({ metadata: { name, uid, resourceVersion }, status }): StoredQuorum => ({
    name,
    uid,
    resourceVersion,
    keepsClaims: status?.objectUID === uid,
    claims: status && (status.objectUID ?? uid) === uid ? status.reservations : [],
    cordons: status?.cordons,
    gated: status?.gated,
    readAs: status?.readAs,
    position: status?.position,
    heartbeat: status?.heartbeat,
    savedSnapshot: status?.savedSnapshot,
    conditions: status?.conditions,
    report: reportSchema.safeParse(status).data,
  }));

function statusOf(quorum: StoredQuorum): unknown {
  const { uid, claims, cordons, gated, readAs, report, position, heartbeat, savedSnapshot, conditions } = quorum;
  return {
    ...report,
    conditions,
    staleAfter: heartbeat && new Date(staleAfter(heartbeat)).toISOString(),
    savedSnapshot,
    objectUID: uid,
    position,
    reservations: claims.map(storedForm),
    cordons: cordons?.map((note) => ({ ...note, at: new Date(note.at).toISOString() })),
    gated,
    readAs,
    heartbeat: heartbeat && { ...heartbeat, at: new Date(heartbeat.at).toISOString() },
  };
}

export class KubeQuorumStore implements QuorumStore {
  readonly resource: Resource<StoredQuorum>;
  readonly changes = new ChangeWatch(`/apis/${API_VERSION}/etcdquorums`);

  constructor(api: KubeApi) {
    this.resource = new Resource(api, 'EtcdQuorum', quorumSchema);
  }

  read(name: string): Promise<StoredQuorum | undefined> {
    return this.resource.read(name);
  }

  /** Empty when the CRD is not installed. */
  async list(): Promise<{ valid: StoredQuorum[]; invalid: InvalidRecord[] }> {
    return (await this.resource.list()) ?? { valid: [], invalid: [] };
  }

  async ensure(name: string): Promise<StoredQuorum> {
    return (await this.read(name)) ?? (await this.resource.create(name, {})) ?? this.ensure(name);
  }

  write(base: StoredQuorum, changes: Partial<QuorumContent>): Promise<StoredQuorum | undefined> {
    return this.resource.replaceStatus(base, { status: statusOf({ ...base, ...changes }) });
  }
}
