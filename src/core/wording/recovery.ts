import { hostOfUrl } from '../addresses.js';
import type { RecoveryStep } from '../profiles/recovery-plan.js';
import { majority } from '../quorum.js';
import { hasAnswered, type Recovery, type Survivor } from '../recovery.js';
import { type ControlPlaneView, isSplit } from '../view.js';
import { formatBytes, sh } from './text.js';

export const IF_INTERRUPTED =
  'Save these steps, and stop at any that fails. If a host reboots, repeat the step that was cut short and go on from there. Skip the steps on a host that is gone for good.';

function namesOf(members: Survivor[]): string {
  return members
    .map(({ name, peerURLs }) => `${name}${peerURLs[0] ? ` (${hostOfUrl(peerURLs[0]) ?? ''})` : ''}`)
    .join(', ');
}

/** What to try before any of the steps. */
export function describeLosslessWay(view: ControlPlaneView, { members, notCompared, plan }: Recovery): string {
  if (isSplit(view))
    return 'Clusters cannot be merged. To lose nothing, save a snapshot of each first, and copy what you need from them later.';
  const voters = members.filter(({ learner }) => !learner);
  const missing = majority(voters.length) - voters.filter(hasAnswered).length;
  if (!plan.others)
    return 'To lose nothing, start etcd on a majority of the control-plane hosts, with the data that they have.';
  const what =
    missing > 0
      ? `bring back ${missing} of these with their data: ${namesOf(notCompared)}`
      : 'let the members reach each other on port 2380: a majority is running';
  return `To lose nothing, ${what}. etcd then recovers by itself, and you need none of the steps below.`;
}

export function describeLoss(view: ControlPlaneView, { plan, from, members }: Recovery): string {
  const answering = members.filter(hasAnswered).map(({ name }) => name);
  if (plan.method === 'restore') {
    return `Every write since the snapshot is lost.${answering.length > 0 ? ` The data on ${answering.join(', ')} is probably newer; to use that, leave --snapshot out.` : ''}`;
  }
  if (isSplit(view))
    return `All that was written only to ${plan.others?.join(', ') ?? 'the others'} since the split is lost.`;
  const after = hasAnswered(from) ? `after revision ${from.revision ?? 0}` : `that never reached ${from.name}`;
  const loss = `Any writes ${after} are lost. There are some only if the other members went on without ${from.name}.`;
  return hasAnswered(from) || answering.length === 0
    ? loss
    : `${loss} ${from.name} does not answer, so the data on ${answering.join(', ')} may be newer.`;
}

export function describeSnapshot(bytes: number, written: Date, isOfOtherMembers: boolean): string[] {
  const facts = `The snapshot has ${formatBytes(bytes)}, and its file is dated ${written.toISOString()}.`;
  const doubt = "Warning: it lists none of these members' peer URLs, so it may be another cluster's.";
  return isOfOtherMembers ? [facts, doubt] : [facts];
}

export function describeComparison({ notCompared, plan }: Recovery): string | undefined {
  if (!plan.others) return 'No member answered, so none could be compared, and the other hosts are not known.';
  return notCompared.length > 0 ? `Not compared, for want of an answer: ${namesOf(notCompared)}.` : undefined;
}

/** A minority cannot tell a partition from a death, so the first step is always about those that were not heard. */
export function stepsOfRecovery(view: ControlPlaneView, recovery: Recovery, localName?: string): RecoveryStep[] {
  const { plan, from, notCompared, members } = recovery;
  const unheard = notCompared.filter((member) => member !== from);
  const who = plan.others ? namesOf(unheard) : 'every other control-plane host';
  const stopped = `Make sure that etcd is stopped on ${who}, and stays so: switch off what you cannot log in to. Beside a living majority, these steps split the data`;
  const saves = members
    .filter((member) => isSplit(view) && hasAnswered(member) && member.clientURLs[0] !== undefined)
    .map(({ name, clientURLs: [url = ''] }, index) => ({
      text: `Save the data of ${name}`,
      command: sh`etcd-guard snapshot save ${`split-${plan.stamp}-${index + 1}.db`} --endpoints ${url}`,
    }));
  return [
    ...(who === '' ? [] : [{ text: stopped }]),
    ...(plan.method === 'force' && !hasAnswered(from) && localName !== from.name
      ? [{ text: `Make sure that you can log in to ${from.name}, and that it has its data in ${plan.layout.dataDir}` }]
      : []),
    ...saves,
    ...(plan.snapshot !== undefined && localName !== from.name
      ? [{ text: `Make sure that the snapshot is at ${plan.snapshot} on ${from.name}` }]
      : []),
    ...view.profile.recoverySteps(plan),
    { text: 'Check that every member is back', command: 'etcd-guard status' },
  ];
}
