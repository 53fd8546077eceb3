import { MAX_MEMBERS, MAX_TEXT, MAX_URLS } from '../core/limits.js';
import type { Alarm, ListedMember, Vitals } from '../core/model.js';
import { describeError } from '../core/runtime.js';
import { CallError } from './call-error.js';
import type { Endpoint } from './endpoint.js';
import { hexId } from './ids.js';

/** What one URL said to one probe. */
export interface EndpointProbe {
  url: string;
  status?: {
    clusterId: string;
    memberId: string;
    leaderId: string;
    term: bigint;
    revision: bigint;
    alarms: Alarm[];
    appliedIndex: number;
    vitals: Omit<Vitals, 'raftLag'>;
  };
  /** A linearizable read was served, by the member that gave the Status. */
  read: boolean;
  failure?: CallError;
}

export interface MemberList {
  clusterId: string;
  members: ListedMember[];
}

/** Only a count is asked for, of a key that nobody writes. */
export const READ = { key: Buffer.from('etcdguard.dev/health'), count_only: true };

function asCallError(error: unknown): CallError {
  return error instanceof CallError ? error : new CallError('fault', describeError(error));
}

/** Listing alarms is a raft write. Every Status carries all members' alarms for free. */
function parseAlarms(errors: string[]): Alarm[] {
  return errors.slice(0, 2 * MAX_MEMBERS).flatMap((text) => {
    const type = /alarm:\s*(\w{1,20})/.exec(text)?.[1];
    return type === undefined ? [] : [{ memberId: hexId(/memberID:\s*(\d{1,20})/.exec(text)?.[1] ?? '0'), type }];
  });
}

/** Undefined before etcd 3.6. */
function quotaIn(status: object): number | undefined {
  return Number((status as { dbSizeQuota?: string }).dbSizeQuota) || undefined;
}

/** `onRead` is called the moment the read is served, so that the member list can be asked for without waiting. */
export async function probeEndpoint(
  url: string,
  endpoint: Endpoint,
  deadline: number,
  onRead: () => void,
): Promise<EndpointProbe> {
  const reading = endpoint.kv.range(READ, { deadline }).then(
    ({ header }) => (header as typeof header | null)?.member_id,
    (error: unknown) => {
      // etcd checks permission only after it has confirmed quorum.
      if (error instanceof CallError && (error.auth === 'permission-denied' || error.auth === 'no-login'))
        return undefined;
      throw error;
    },
  );
  reading.then(onRead, () => undefined);
  const askedAt = performance.now();
  const asking = endpoint.maintenance
    .status({ deadline })
    .then((answer) => ({ answer, latencyMs: Math.round(performance.now() - askedAt) }));
  const [status, read] = await Promise.allSettled([asking, reading]);
  if (status.status === 'rejected') return { url, read: false, failure: asCallError(status.reason) };
  const { answer, latencyMs } = status.value;
  const { leader, raftTerm, errors } = answer;
  const header = (answer.header as typeof answer.header | null) ?? {
    cluster_id: '0',
    member_id: '0',
    revision: '0',
  };
  return {
    url,
    status: {
      clusterId: hexId(header.cluster_id),
      memberId: hexId(header.member_id),
      leaderId: hexId(leader),
      term: BigInt(raftTerm),
      revision: BigInt(header.revision),
      alarms: parseAlarms(errors),
      appliedIndex: Number(answer.raftAppliedIndex),
      vitals: {
        version: answer.version.slice(0, MAX_TEXT),
        dbSizeBytes: Number(answer.dbSize),
        dbSizeInUseBytes: Number(answer.dbSizeInUse),
        quotaBytes: quotaIn(answer),
        revision: Number(header.revision),
        raftIndex: Number(answer.raftIndex),
        latencyMs,
      },
    },
    read: read.status === 'fulfilled' && (read.value ?? header.member_id) === header.member_id,
    failure: read.status === 'rejected' ? asCallError(read.reason) : undefined,
  };
}

/** etcd 3.4 answers from the member's own memory. The list is current only right after a linearizable read there. */
export async function listMembers(endpoint: Endpoint, deadline: number): Promise<MemberList | CallError> {
  try {
    const { header, members } = await endpoint.cluster.memberList({}, { deadline });
    const isTooLong = ({ name, peerURLs, clientURLs }: (typeof members)[number]): boolean =>
      Math.max(peerURLs.length, clientURLs.length) > MAX_URLS ||
      [name, ...peerURLs, ...clientURLs].some(({ length }) => length > MAX_TEXT);
    if (members.length > MAX_MEMBERS) return new CallError('fault', `it lists more than ${MAX_MEMBERS} members`);
    if (members.some(isTooLong))
      return new CallError(
        'fault',
        `a member has more than ${MAX_URLS} URLs, or a name or URL longer than ${MAX_TEXT} characters`,
      );
    return {
      clusterId: hexId((header as typeof header | null)?.cluster_id ?? '0'),
      members: members.map(({ ID, name, peerURLs, clientURLs, isLearner }) => ({
        id: hexId(ID),
        name,
        peerURLs,
        clientURLs,
        learner: isLearner,
      })),
    };
  } catch (error) {
    return asCallError(error);
  }
}
