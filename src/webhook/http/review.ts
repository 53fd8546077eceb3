import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { NodeFacts, PodFacts, RemovalSpec } from '../../core/model.js';
import { GROUP, OVERRIDE_ANNOTATION } from '../../core/names.js';
import type { AskedRemoval } from '../../core/trail/sources.js';
import { describeIssue, metadataSchema, nodeSchema, podSchema } from '../../kube/objects.js';
import { removalSpecSchema } from '../../kube/removals.js';

export const REJECTION_CODES = [
  'EmptyReview',
  'MalformedReview',
  'ReviewTooLarge',
  'ReviewTooDeep',
  'TooManyReviews',
  'NoSuchRoute',
  'CallerUnproven',
  'InternalError',
] as const;

/** A review that cannot be judged. It gets an HTTP error, never an "allowed". */
export class BadReview extends Error {
  constructor(
    readonly status: number,
    readonly code: (typeof REJECTION_CODES)[number],
    message: string,
  ) {
    super(message);
  }
}

export type SetChange = { namespace: string; name: string; override?: string } & (
  | {
      action: 'update-set';
      /** Present when it is scaled down. */
      replicas?: number;
      /** Its Pods are to be replaced, one after another. */
      rolls?: boolean;
      setsOverride?: boolean;
    }
  | { action: 'delete-claim' }
);

export type Subject =
  | SetChange
  | { action: 'delete-node' | 'register-node'; node: NodeFacts }
  | { action: 'update-node'; before: NodeFacts; after: NodeFacts }
  | { action: 'evict-pod'; namespace: string; name: string }
  | { action: 'delete-pod'; pod: PodFacts }
  | { action: 'update-pod'; before: PodFacts; after: PodFacts }
  | ({ action: 'request-removal' } & AskedRemoval)
  | ({ action: 'alter-removal'; before: RemovalSpec } & AskedRemoval)
  | { action: 'other' };

export interface Review {
  apiVersion: string;
  uid: string;
  user: string;
  groups: string[];
  dryRun: boolean;
  subject: Subject;
}

const reviewSchema = z.object({
  apiVersion: z.literal('admission.k8s.io/v1'),
  kind: z.literal('AdmissionReview'),
  request: z.object({
    uid: z.string().min(1).max(256),
    operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
    resource: z.object({ group: z.string().default(''), resource: z.string() }),
    subResource: z.string().default(''),
    name: z.string().default(''),
    namespace: z.string().default(''),
    userInfo: z
      .object({ username: z.string().max(1024).default(''), groups: z.array(z.string()).nullish() })
      .prefault({}),
    dryRun: z.boolean().nullish(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});

type Request = z.output<typeof reviewSchema>['request'];

const evictionSchema = z.object({ deleteOptions: z.object({ dryRun: z.array(z.string()).nullish() }).nullish() });

const claimSchema = z.object({ metadata: metadataSchema }).transform(({ metadata }) => metadata);

/** A StatefulSet or its Scale. A StatefulSet always has `replicas` by now. A Scale leaves out 0. */
const setSchema = z
  .object({
    metadata: metadataSchema,
    spec: z
      .object({
        replicas: z.int().min(0).default(0),
        template: z.unknown().optional(),
        updateStrategy: z.object({ type: z.string().optional() }).optional(),
      })
      .prefault({}),
  })
  .transform(({ metadata: { name, annotations }, spec }) => ({
    name,
    override: annotations[OVERRIDE_ANNOTATION],
    ...spec,
  }));

const removalSchema = z
  .object({ metadata: metadataSchema.pick({ name: true, uid: true }).prefault({}), spec: removalSpecSchema })
  .transform(({ metadata: { name, uid }, spec }) => ({ name, uid, spec }));

function malformed(why: string): BadReview {
  return new BadReview(400, 'MalformedReview', why);
}

function parsed<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (!result.success) throw malformed(`${what} is not valid: ${describeIssue(result.error)}`);
  return result.data;
}

/** On a collection delete `request.name` is empty, so the name always comes from the object. */
function named<T extends { name: string }>(schema: z.ZodType<T>, request: Request, field: 'object' | 'oldObject'): T {
  const object = parsed(schema, request[field], `request.${field}`);
  if (!/^[a-z0-9][-a-z0-9.]{0,252}$/i.test(object.name)) throw malformed(`request.${field} has no valid metadata.name`);
  return object;
}

function changeOfSet(request: Request): Subject {
  const before = named(setSchema, request, 'oldObject');
  const { name, override, ...after } = named(setSchema, request, 'object');
  const replicas = after.replicas < before.replicas ? after.replicas : undefined;
  const rolls = after.updateStrategy?.type !== 'OnDelete' && !isDeepStrictEqual(before.template, after.template);
  const setsOverride = override !== undefined && override !== before.override;
  return replicas !== undefined || rolls || setsOverride
    ? { action: 'update-set', namespace: request.namespace, name, override, replicas, rolls, setsOverride }
    : { action: 'other' };
}

function subjectOf(request: Request): Subject {
  const { operation, resource, subResource, namespace, name } = request;
  switch (`${operation} ${resource.group}/${resource.resource}/${subResource}`) {
    case 'DELETE /nodes/':
      return { action: 'delete-node', node: named(nodeSchema, request, 'oldObject') };
    case 'CREATE /nodes/':
      return { action: 'register-node', node: parsed(nodeSchema, request.object, 'request.object') };
    case 'UPDATE /nodes/':
    case 'UPDATE /nodes/status':
      return {
        action: 'update-node',
        before: named(nodeSchema, request, 'oldObject'),
        after: named(nodeSchema, request, 'object'),
      };
    case 'CREATE /pods/eviction':
      if (name === '' || namespace === '') throw malformed('an eviction needs request.name and request.namespace');
      return { action: 'evict-pod', namespace, name };
    case 'DELETE /pods/':
      return { action: 'delete-pod', pod: { ...named(podSchema, request, 'oldObject'), namespace } };
    case 'UPDATE /pods/':
    case 'UPDATE /pods/status':
      return {
        action: 'update-pod',
        before: named(podSchema, request, 'oldObject'),
        after: { ...named(podSchema, request, 'object'), namespace },
      };
    case 'UPDATE apps/statefulsets/':
    case 'UPDATE apps/statefulsets/scale':
      return changeOfSet(request);
    case 'DELETE /persistentvolumeclaims/': {
      const claim = named(claimSchema, request, 'oldObject');
      const override = claim.annotations[OVERRIDE_ANNOTATION];
      return claim.deletionTimestamp
        ? { action: 'other' }
        : { action: 'delete-claim', namespace, name: claim.name, override };
    }
    case `CREATE ${GROUP}/etcdmemberremovals/`:
      return { action: 'request-removal', ...parsed(removalSchema, request.object, 'request.object') };
    case `UPDATE ${GROUP}/etcdmemberremovals/`: {
      const before = parsed(removalSchema, request.oldObject, 'the removal');
      const after = parsed(removalSchema, request.object, 'the removal');
      return isDeepStrictEqual(before.spec, after.spec)
        ? { action: 'other' }
        : { action: 'alter-removal', before: before.spec, ...after };
    }
    default:
      return { action: 'other' };
  }
}

export function parseReview(body: Buffer): Review {
  if (body.length === 0) throw new BadReview(400, 'EmptyReview', 'the body is empty; expected an AdmissionReview');
  let json: unknown;
  try {
    json = JSON.parse(body.toString());
  } catch {
    throw malformed('the body is not JSON; expected an AdmissionReview');
  }
  const { apiVersion, request } = parsed(reviewSchema, json, 'the AdmissionReview');
  const subject = subjectOf(request);
  // `kubectl drain --dry-run=server` says so only inside the Eviction.
  const dryEviction =
    subject.action === 'evict-pod' &&
    (parsed(evictionSchema, request.object, 'request.object').deleteOptions?.dryRun?.length ?? 0) > 0;
  return {
    apiVersion,
    uid: request.uid,
    user: request.userInfo.username,
    groups: request.userInfo.groups ?? [],
    dryRun: request.dryRun === true || dryEviction,
    subject,
  };
}
