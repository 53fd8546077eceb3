import * as z from 'zod';
import type { Claim } from '../core/model.js';
import { timestamp } from './objects.js';

const text = z.string();

const fields = z.object({
  name: text,
  clusterId: text,
  memberId: text,
  memberName: text.default(''),
  object: z.object({ kind: text, name: text, uid: text }),
  user: text.default(''),
  reservedAt: timestamp,
  phase: z.enum(['Reserved', 'Removing']),
});

/** A claim of a kind that is not listed here fails to parse, so a replica refuses rather than overlook it. */
const knownClaim = z.discriminatedUnion('intent', [
  fields.extend({
    intent: z.enum(['NodeDeleted', 'RemoveAnnotation', 'Requested']),
    onlyIfSilent: z.boolean().default(false),
    recorded: z.boolean().optional(),
    callerOnHost: z.boolean().optional(),
    releaseSeen: z.boolean().optional(),
    position: z.object({ raftIndex: z.number(), revision: z.number() }).optional(),
  }),
  fields.extend({ intent: z.literal('Evicted') }),
  fields.extend({ intent: z.literal('ScaleDown'), generation: z.number() }),
  fields.extend({ intent: z.literal('Drain') }),
  fields.extend({ intent: z.literal('Cordon'), nodeVersion: text }),
  fields.extend({ intent: z.literal('Lock'), nodeVersion: text, lockId: text, ttlSeconds: z.number() }),
]);

const packedClaim = z.looseObject({
  name: text,
  object: z.object({ kind: z.enum(['NodeLock', 'NodeCordon']), name: text, uid: text }),
});

/**
 * Version 0.1.0 stored a lock or a cordon under another intent. `object.kind` says what it is, `object.uid` is
 * UID@VERSION, and the name is KIND-ID-SECONDSs-MEMBER.
 */
function unpacked(stored: unknown): unknown {
  const { data } = packedClaim.safeParse(stored);
  if (!data) return stored;
  const [, lockId, ttl = ''] = data.name.split('-');
  const [uid, nodeVersion] = data.object.uid.split('@');
  const intent = data.object.kind === 'NodeLock' ? 'Lock' : 'Cordon';
  const object = { kind: 'Node', name: data.object.name, uid };
  return { ...data, intent, object, nodeVersion, lockId, ttlSeconds: parseInt(ttl) };
}

/** What each claim was read from. One that has not changed is written back just so, which its CRD is sure to accept. */
const readFrom = new WeakMap<Claim, unknown>();

export const claimSchema = z.unknown().transform((stored, context): Claim => {
  const { data, error } = knownClaim.safeParse(unpacked(stored));
  for (const { message, path } of error?.issues ?? []) context.addIssue({ code: 'custom', message, path });
  if (!data) return z.NEVER;
  readFrom.set(data, stored);
  return data;
});

export function storedForm(claim: Claim): unknown {
  return readFrom.get(claim) ?? { ...claim, reservedAt: new Date(claim.reservedAt).toISOString() };
}
