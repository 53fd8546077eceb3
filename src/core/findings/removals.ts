import { STOPPING_API_SERVER } from '../departure.js';
import type { RemovalList, RemovalRecord } from '../model.js';
import { CONTROL_PLANE_QUORUM } from '../names.js';
import { isFinished } from '../removal/records.js';
import type { View } from '../view.js';
import { sh, type Step } from '../wording/text.js';
import { missingCrdFinding } from './crds.js';
import { type Finding, finding } from './finding.js';

/** Findings are stored in one object, so a flood of records gets only this many of each code. */
const MAX_FINDINGS = 10;
/** A running guard takes a request up within a second. */
const UNATTENDED_MS = 30_000;

function deleteStep(name: string, text: string): Step {
  return { text, command: sh`kubectl delete etcdmemberremoval ${name}` };
}

function blockedFinding({ name, spec, status }: RemovalRecord): Finding {
  const why = status.code === undefined ? 'Nothing has taken it up yet.' : `${status.code}: ${status.message ?? ''}`;
  return finding(
    'RemovalBlocked',
    spec.memberId,
    `The removal of member ${spec.memberId} (${spec.memberName}) is waiting, and goes on by itself when it can. ${why}`,
    [
      { text: 'Fix the other findings; to follow it', command: sh`kubectl get etcdmemberremoval ${name}` },
      ...(status.phase === 'Removing'
        ? []
        : [deleteStep(name, 'If the member is to stay, withdraw the removal first')]),
    ],
  );
}

function isWaiting({ createdAt, status }: RemovalRecord, now: number): boolean {
  if (status.phase !== 'Pending') return status.code !== 'RemovalStarted' && status.code !== STOPPING_API_SERVER;
  return status.code === undefined && now - createdAt > UNATTENDED_MS;
}

/** What belongs to no etcd is reported with the control plane's. */
function invalidFindings({ records, invalid, crdMissing }: RemovalList): Finding[] {
  if (crdMissing) return [missingCrdFinding()];
  const misdirected = records
    .filter(({ status }) => status.code === 'RemovalInvalid')
    .map(({ name, status }) => ({ name, why: (status.message ?? '').replace(/\.$/, '') }));
  return [...invalid, ...misdirected]
    .slice(0, MAX_FINDINGS)
    .map(({ name, why }) =>
      finding('RemovalInvalid', name, `The EtcdMemberRemoval ${name} is skipped: ${why}.`, [
        deleteStep(name, 'Delete it, and ask again if need be'),
      ]),
    );
}

export function removalFindings(view: View, list: RemovalList): Finding[] {
  const waiting = list.records.filter(
    (record) => record.spec.quorum === view.quorum && !isFinished(record) && isWaiting(record, view.now),
  );
  const oneEach = [...new Map(waiting.map((record) => [record.spec.memberId, record])).values()];
  return [
    ...oneEach.slice(0, MAX_FINDINGS).map(blockedFinding),
    ...(view.quorum === CONTROL_PLANE_QUORUM ? invalidFindings(list) : []),
  ];
}
