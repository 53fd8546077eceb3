import type { Member, RemovalClaim, RemovalRecord } from '../model.js';

/** `via` is the member to send the call through, and to hand leadership to. */
export interface RemovalCall {
  record: RemovalRecord;
  claim: RemovalClaim;
  target: Member;
  via: Member;
}

export const FINISHED_RECORDS_KEPT = 50;

export function isFinished({ status }: Pick<RemovalRecord, 'status'>): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Cancelled';
}

/** Anyone may choose a record's name, so the name alone does not make it this claim's. */
export function isRecordOf(claim: RemovalClaim, { name, uid, spec }: RemovalRecord): boolean {
  const isAlike =
    name === claim.name &&
    spec.intent === claim.intent &&
    spec.clusterId === claim.clusterId &&
    spec.memberId === claim.memberId;
  // Once a removal has begun, a record that was deleted is made again, with a new UID.
  return isAlike && (claim.intent !== 'Requested' || claim.phase === 'Removing' || uid === claim.object.uid);
}
