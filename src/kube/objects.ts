import * as z from 'zod';
import { canonicalHost } from '../core/addresses.js';
import type { NodeFacts, PodFacts } from '../core/model.js';

/** Go writes an empty map or list as null, or leaves it out. */
export function listOf<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

function isStringMap(value: unknown): value is Record<string, string> {
  return (
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    Object.values(value).every((entry) => typeof entry === 'string')
  );
}

/** Checked in place. `z.record` would copy the labels and annotations of every review, key by key. */
const stringMap = z
  .custom<Record<string, string>>(isStringMap, 'expected a map of strings')
  .nullish()
  .transform((map) => map ?? {});

/** Text in a review or a custom resource, and a Date from client-node's typed clients. */
export const timestamp = z
  .custom<string | Date>((time) => typeof time === 'string' || time instanceof Date, 'expected a time')
  .transform((time) => new Date(time).getTime())
  .pipe(z.number('expected a time such as 2030-01-31T12:00:00Z'));

/** A snapshot whose record cannot be read is merely not known. */
export const savedSnapshotSchema = z
  .object({ clusterId: z.string(), takenAt: z.string(), host: z.string(), path: z.string(), bytes: z.number() })
  .optional()
  .catch(undefined);

export const metadataSchema = z.object({
  name: z.string().default(''),
  namespace: z.string().optional(),
  uid: z.string().default(''),
  resourceVersion: z.string().default(''),
  labels: stringMap,
  annotations: stringMap,
  finalizers: listOf(z.string()),
  creationTimestamp: timestamp.nullish(),
  deletionTimestamp: timestamp.nullish(),
});

export type Metadata = z.output<typeof metadataSchema>;

const conditions = listOf(
  z.object({ type: z.string(), status: z.string(), lastTransitionTime: timestamp.optional().catch(undefined) }),
);

function isReady(status: { conditions: z.output<typeof conditions> } | null | undefined): boolean {
  return status?.conditions.some(({ type, status: value }) => type === 'Ready' && value === 'True') ?? false;
}

export const nodeSchema = z
  .object({
    metadata: metadataSchema,
    spec: z
      .object({
        unschedulable: z.boolean().nullish(),
        taints: listOf(z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() })),
      })
      .nullish(),
    status: z
      .object({
        conditions,
        addresses: listOf(z.object({ address: z.string() })),
        nodeInfo: z.object({ kubeletVersion: z.string().optional() }).nullish(),
      })
      .nullish(),
  })
  .transform(({ metadata, spec, status }): NodeFacts => ({
    kind: 'Node',
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    labels: metadata.labels,
    annotations: metadata.annotations,
    finalizers: metadata.finalizers,
    createdAt: metadata.creationTimestamp ?? undefined,
    deletedAt: metadata.deletionTimestamp ?? undefined,
    taints: spec?.taints ?? [],
    cordoned: spec?.unschedulable ?? false,
    ready: isReady(status),
    notReadySince: status?.conditions.find((each) => each.type === 'Ready' && each.status !== 'True')
      ?.lastTransitionTime,
    addresses: status?.addresses.map(({ address }) => address) ?? [],
    kubeletVersion: status?.nodeInfo?.kubeletVersion ?? '',
  }));

const containerStatusSchema = z.object({
  ready: z.boolean().default(false),
  restartCount: z.number().default(0),
  state: z
    .object({
      waiting: z.object({ reason: z.string().nullish() }).nullish(),
      running: z.object({ startedAt: timestamp.nullish() }).nullish(),
    })
    .nullish(),
});

type ContainerStatus = z.output<typeof containerStatusSchema>;

/** Between two back-offs a failing container runs for a moment, or has just ended. */
function keepsFailing({ ready, restartCount, state }: ContainerStatus): boolean {
  return state?.waiting?.reason === 'CrashLoopBackOff' || (!ready && restartCount >= 3);
}

function lastStart(statuses: ContainerStatus[] = []): number | undefined {
  const times = statuses.flatMap(({ state }) => state?.running?.startedAt ?? []);
  return times.length > 0 ? Math.max(...times) : undefined;
}

export const podSchema = z
  .object({
    metadata: metadataSchema,
    spec: z.object({ nodeName: z.string().optional() }).nullish(),
    status: z
      .object({
        conditions,
        phase: z.string().optional(),
        podIP: z.string().optional(),
        containerStatuses: listOf(containerStatusSchema),
      })
      .nullish(),
  })
  .transform(({ metadata, spec, status }): PodFacts => ({
    kind: 'Pod',
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    uid: metadata.uid,
    annotations: metadata.annotations,
    deletedAt: metadata.deletionTimestamp ?? undefined,
    ready: isReady(status),
    running: status?.phase === 'Running',
    restarted: status?.containerStatuses.some(({ restartCount }) => restartCount > 0) ?? false,
    crashLooping: status?.containerStatuses.some(keepsFailing),
    startedAt: lastStart(status?.containerStatuses),
    nodeName: spec?.nodeName,
    createdAt: metadata.creationTimestamp ?? undefined,
    unready: status?.conditions.some(({ type, status: value }) => type === 'Ready' && value === 'False'),
    // The address of a Pod that has ended may be another's by now.
    ip:
      status?.phase === 'Failed' || status?.phase === 'Succeeded' || !status?.podIP
        ? undefined
        : canonicalHost(status.podIP),
  }));

/** The first thing that is wrong, with its path. */
export function describeIssue(error: z.ZodError): string {
  const [issue] = error.issues;
  return issue && issue.path.length > 0
    ? `${z.core.toDotPath(issue.path)}: ${issue.message}`
    : (issue?.message ?? 'invalid');
}

export function parseObject<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (!result.success) throw new Error(`${what} has an unexpected shape: ${describeIssue(result.error)}`);
  return result.data;
}
