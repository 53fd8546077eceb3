/**
 * Why a member is not healthy, and why an etcd cannot be used. Each gets one cause, from all the evidence, and all advice
 * starts from that cause. A diagnosis decides no verdict: those go by health alone.
 */
import { isIpAddress } from './addresses.js';
import { expiredCertificates } from './certificates.js';
import { isSeenRunning, isStarted } from './health.js';
import { hasAddress, machinesIn } from './matching.js';
import { hostOf } from './members.js';
import type { DiagnosisCode, Member, NodeFacts, PodFacts, Symptom, UnreadEtcd } from './model.js';
import { isNode, isPod } from './nodes.js';
import { hasTurn, majority } from './quorum.js';
import {
  alarmsIn,
  isControlPlane,
  isStatefulSet,
  nodeNamed,
  nodesOf,
  type StatefulSetView,
  type View,
} from './view.js';

/** A reboot with a file system check or a firmware update can take this long. */
const REBOOT_MS = 10 * 60_000;
/** A process or a Pod starts, and joins if it must, sooner than this. */
export const START_MS = 90_000;
/** A member is found to be down a probe or two after it stopped. */
const NOTICED_WITHIN_MS = 30_000;

/** The symptoms that leave no doubt, the most telling first. */
const BY_SYMPTOM: [Symptom, DiagnosisCode][] = [
  ['no-credentials', 'NoCredentials'],
  ['certificate', 'CertificateWrong'],
  ['login', 'LoginNeeded'],
  ['no-name', 'NameNotResolving'],
];

function bySymptoms(symptoms: (Symptom | undefined)[] = []): DiagnosisCode | undefined {
  return BY_SYMPTOM.find(([symptom]) => symptoms.includes(symptom))?.[1];
}

/** Time alone ends these. */
export function passesByItself(diagnosis: DiagnosisCode | undefined): boolean {
  return diagnosis === 'Restarting' || diagnosis === 'Joining' || diagnosis === 'Rejoining';
}

/** An address that several members or Nodes have, such as a load balancer's or a NAT's, tells no machine from another. */
function ownAddresses(view: View, member: Member, urls: string[]): string[] {
  const others = view.members.filter((other) => other !== member);
  const theirs = machinesIn(others.flatMap(({ peerURLs, clientURLs }) => [...peerURLs, ...clientURLs]));
  const isShared = (address: string): boolean =>
    theirs.includes(address) || nodesOf(view).filter((node) => node.ready && hasAddress(node, [address])).length > 1;
  return machinesIn(urls).filter((address) => isIpAddress(address) && !isShared(address));
}

const isSameFamily = (a: string, b: string): boolean => a.includes(':') === b.includes(':');

export interface Move {
  /** The member's peer address, which etcd keeps until someone updates it. */
  from: string;
  to: string;
}

/**
 * Whether a member's machine has another address than its peer URL says. etcd announces its client URLs at every start,
 * and a kubelet its Node's addresses, so either may show the new one. Some clusters have a network for peers alone, so
 * it counts only where another member shows that the two are meant to agree.
 */
export function moveOf(view: View, member: Member): Move | undefined {
  const node = nodeNamed(view, hostOf(member)?.name);
  const [from] = ownAddresses(view, member, member.peerURLs);
  if (!isControlPlane(view) || from === undefined || (node?.ready && hasAddress(node, [from]))) return undefined;
  const others = view.members.filter((other) => other !== member);
  const clients = ownAddresses(view, member, member.clientURLs);
  const announced = clients.find((address) => isSameFamily(address, from));
  const servesAtPeerAddress = (other: Member): boolean =>
    machinesIn(other.peerURLs).some((address) => machinesIn(other.clientURLs).includes(address));
  if (announced !== undefined && !clients.includes(from))
    return others.some(servesAtPeerAddress) ? { from, to: announced } : undefined;
  if (member.health === 'healthy' || !node?.ready) return undefined;
  const isAtItsNode = (other: Member): boolean =>
    other.match.hosts.some((host) => isNode(host) && hasAddress(host, machinesIn(other.peerURLs)));
  const to = node.addresses.find((address) => isIpAddress(address) && isSameFamily(address, from));
  return to !== undefined && others.some(isAtItsNode) ? { from, to } : undefined;
}

/** This image's scripts add the Pod's member themselves, and have not had their time yet. */
export function isRejoining({ set, now }: StatefulSetView, pod: PodFacts): boolean {
  // The older scripts decide once, at the Pod's first start.
  if (!set?.rejoins || pod.crashLooping || (pod.restarted && set.rejoins === 'by-state')) return false;
  return now - (pod.startedAt ?? pod.createdAt ?? 0) < START_MS;
}

/** It was made after the member had stopped, so it cannot have that member's data. */
function isNewerThan({ since }: Member, createdAt: number | undefined): boolean {
  return since !== undefined && createdAt !== undefined && createdAt > since - NOTICED_WITHIN_MS;
}

function ofStoppedPod(view: StatefulSetView, member: Member, pod: PodFacts, downMs: number): DiagnosisCode {
  const isEmpty = isNewerThan(member, view.set?.losesDataWithPod ? pod.createdAt : pod.claimCreatedAt);
  if (pod.crashLooping || (pod.restarted && downMs >= START_MS)) return isEmpty ? 'DataLost' : 'CrashLooping';
  return downMs < START_MS ? 'Restarting' : 'Stopped';
}

function ofStoppedNode(member: Member, node: NodeFacts, downMs: number): DiagnosisCode {
  if (!node.ready || hasTurn(member)) return downMs < REBOOT_MS ? 'Restarting' : node.ready ? 'Stopped' : 'HostDown';
  return downMs < START_MS ? 'Restarting' : 'Stopped';
}

function ofStopped(view: View, member: Member): DiagnosisCode {
  const host = hostOf(member);
  // Whoever has only just begun to look can still tell from the Node how long it has been.
  const hostSince = host && isNode(host) ? host.notReadySince : undefined;
  const downMs = view.now - Math.min(member.since ?? view.now, hostSince ?? Infinity);
  if (host && isNode(host)) return ofStoppedNode(member, host, downMs);
  if (host && isPod(host) && isStatefulSet(view)) return ofStoppedPod(view, member, host, downMs);
  return downMs < REBOOT_MS ? 'Restarting' : 'HostDown';
}

function isCorrupt(view: View, { id }: Member): boolean {
  return alarmsIn(view, 'CORRUPT').some(({ memberId }) => memberId === id || memberId === '0');
}

function hasExpiredCertificate(view: View, { id, name }: Member): boolean {
  return expiredCertificates(view.etcd, view.now).some(({ holder }) => holder === (name || id));
}

/** Undefined for a healthy voter. */
export function diagnoseMember(view: View, member: Member): DiagnosisCode | undefined {
  const { health, contact, learner } = member;
  if (health === 'healthy' && !learner) return undefined;
  if (member.reportedDiagnosis) return member.reportedDiagnosis;
  if (health === 'healthy' || !isStarted(member))
    return isStatefulSet(view) && view.set?.rejoins ? 'Rejoining' : 'Joining';
  if (contact === 'partial' && isCorrupt(view, member)) return 'Corrupt';
  if (hasExpiredCertificate(view, member)) return 'CertificateExpired';
  if (moveOf(view, member)) return 'AddressChanged';
  if (contact === 'partial') return view.etcd.reachable && view.etcd.quorate ? 'CutOff' : 'NoQuorum';
  if (contact === 'fault') return bySymptoms([member.symptom]) ?? 'Unknown';
  if (isSeenRunning(member)) return 'Firewalled';
  const host = hostOf(member);
  // Its own Pod says that it fails, whatever the other witnesses say.
  return health === 'silent' || (host && isPod(host) && host.crashLooping) ? ofStopped(view, member) : 'Unknown';
}

/** Something other than our probe shows that etcd is serving. */
function servesOthers(view: View): boolean {
  if (isControlPlane(view)) return view.apiServerAnswered === true;
  const replicas = isStatefulSet(view) ? view.set?.replicas : undefined;
  return replicas !== undefined && view.hosts.filter(({ ready }) => ready).length >= majority(replicas);
}

function ofUnread(view: View, etcd: UnreadEtcd): DiagnosisCode {
  if (etcd.reportedDiagnosis) return etcd.reportedDiagnosis;
  if (expiredCertificates(etcd, view.now).length > 0) return 'CertificateExpired';
  if (isStatefulSet(view) && (view.missing || view.set?.replicas === 0)) return 'Stopped';
  // A member that asks for a login is behind no firewall, however Ready its Pods still are.
  if (etcd.noAnswer && etcd.symptoms?.includes('login-hangs')) return 'NoQuorum';
  if (etcd.noAnswer) return servesOthers(view) ? 'Firewalled' : 'NoQuorum';
  return bySymptoms(etcd.symptoms) ?? 'Unknown';
}

/** Undefined for an etcd that can be read and takes writes. */
export function diagnoseEtcd(view: View): DiagnosisCode | undefined {
  const { etcd } = view;
  if (view.topology !== 'Stacked' && !isStatefulSet(view)) return undefined;
  if (!etcd.reachable) return ofUnread(view, etcd);
  if (alarmsIn(view, 'CORRUPT').length > 0) return 'Corrupt';
  if (!etcd.quorate) return expiredCertificates(etcd, view.now).length > 0 ? 'CertificateExpired' : 'NoQuorum';
  return alarmsIn(view, 'NOSPACE').length > 0 ? 'Full' : undefined;
}
