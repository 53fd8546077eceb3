import type { CoreV1Event } from '@kubernetes/client-node';
import type { RemovalRecord } from '../../core/model.js';
import { FINISHED_RECORDS_KEPT } from '../../core/removal/records.js';
import { columns, plain } from '../../core/wording/text.js';
import { isForbidden } from '../../kube/api-error.js';
import { auditAnnotation, listAuditEvents } from '../../kube/events.js';
import { connectCluster } from '../../observe/connect.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { nodeNameIn } from '../node-names.js';
import { type Paint, printNote, printReport } from '../output/printer.js';

interface Entry {
  /** The last time, where it happened `count` times. */
  time: string;
  firstTime: string;
  count: number;
  node?: string;
  user: string;
  operation: string;
  /** The webhook's decision, or a removal's phase. */
  decision: string;
  code: string;
  policy?: string;
  message: string;
}

export interface History {
  cluster: { context: string; server: string };
  entries: Entry[];
  /** The oldest Event and the oldest removal that there are, about any Node. */
  eventsSince?: string;
  removalsSince?: string;
  unknown: string[];
}

const timeOf = (time: Date | number | undefined): string => new Date(time ?? 0).toISOString();

function fromEvent({
  metadata,
  involvedObject,
  firstTimestamp,
  lastTimestamp,
  count = 1,
  reason = '',
  message = '',
}: CoreV1Event): Entry {
  const fact = (name: string): string | undefined => metadata.annotations?.[auditAnnotation(name)];
  const [user = '', operation = '', decision = '', policy] = ['user', 'operation', 'decision', 'policy'].map(fact);
  const node = involvedObject.kind === 'Node' ? involvedObject.name : undefined;
  return {
    time: timeOf(lastTimestamp),
    firstTime: timeOf(firstTimestamp),
    count,
    node,
    user,
    operation,
    decision,
    code: reason,
    policy,
    message,
  };
}

function fromRecord({ createdAt, spec, status }: RemovalRecord): Entry {
  const { phase, code = phase, message = '', updatedAt = createdAt } = status;
  return {
    time: timeOf(updatedAt),
    firstTime: timeOf(createdAt),
    count: 1,
    node: spec.nodeName,
    user: spec.requestedBy,
    operation: 'removal',
    decision: phase,
    code,
    message: `${message} Reason: ${spec.reason || 'none given'}`.trim(),
  };
}

function historyLines({ cluster, entries, eventsSince, removalsSince }: History, paint: Paint): string[] {
  const [head = '', ...rows] = columns([
    ['TIME', 'NODE', 'USER', 'WHAT', 'RESULT', 'CODE', 'TIMES', 'MESSAGE'],
    ...entries.map(({ time, node = '-', user, operation, decision, code, count, message }) => [
      time.replace(/\.\d+/, ''),
      node,
      user || '-',
      operation,
      decision,
      code,
      String(count),
      // An Event's message begins by saying what the other columns do.
      operation === 'removal' ? message : message.replace(/^.* by .*? (?:was|would have been) \w+: /, ''),
    ]),
  ]);
  const oldest = (since: string | undefined): string =>
    since === undefined ? 'there is none now' : `the oldest is from ${since.replace(/\.\d+/, '')}`;
  return [
    plain(`Cluster: ${cluster.context} (${cluster.server})`),
    ...(rows.length > 0 ? [paint('bold', head), ...rows] : ['Nothing is recorded.']),
    '',
    `How far back: Events last for the API server's --event-ttl, an hour by default; ${oldest(eventsSince)}.`,
    `The newest ${FINISHED_RECORDS_KEPT} removals of each etcd are kept; ${oldest(removalsSince)}. For more, use the audit log.`,
  ];
}

/** The Node need not exist any more. */
export async function history(
  flags: CommonFlags & ReportFlags,
  context: Context,
  [typed]: string[],
): Promise<ExitCode> {
  const name = typed === undefined ? undefined : nodeNameIn(typed);
  const { api, removals } = connectCluster(flags, context);
  const unknown: string[] = [];
  const ifPermitted = (what: string, reading: Promise<Entry[]>): Promise<Entry[]> =>
    reading.catch((error: unknown) => {
      if (!isForbidden(error)) throw error;
      unknown.push(what);
      return [];
    });
  const [events, records] = await Promise.all([
    ifPermitted(
      'the Events in the namespace default',
      listAuditEvents(api).then((all) => all.map(fromEvent)),
    ),
    ifPermitted(
      'the EtcdMemberRemovals',
      removals.list().then((list) => list.records.map(fromRecord)),
    ),
  ]);
  const since = (entries: Entry[]): string | undefined => entries.map(({ firstTime }) => firstTime).sort()[0];
  const entries = [...events, ...records]
    .filter(({ node }) => name === undefined || node === name)
    .sort((a, b) => a.time.localeCompare(b.time));
  const cluster = api.identity;
  printReport(
    { cluster, entries, eventsSince: since(events), removalsSince: since(records), unknown },
    historyLines,
    flags,
    context,
  );
  for (const what of unknown) printNote(context, `warning: this user may not list ${what}`);
  return unknown.length > 0 ? EXIT.unknown : EXIT.ok;
}
