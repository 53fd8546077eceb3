import { type Member, takesPart, TURNED_AWAY } from './etcd.js';
import type { Contact, EtcdProbe, Symptom } from './source.js';
import type { World } from './world.js';

const VITALS = { version: '3.5.16', dbSizeBytes: 0, dbSizeInUseBytes: 0, raftLag: 0, latencyMs: 1 };

const answers = ({ up, path }: Member): boolean => up && path === 'open';
const isCutOff = ({ up, path }: Member): boolean => up && path !== 'open' && !(path in TURNED_AWAY);
const symptomOf = ({ up, path }: Member): Symptom | undefined =>
  up ? TURNED_AWAY[path as keyof typeof TURNED_AWAY] : undefined;
const isPortClosed = ({ up, path, refuses }: Member): boolean =>
  path === 'rejected' || (!up && refuses && path !== 'dropped');

/** The leader's count of the bytes that it receives from each peer can be read. */
function hasCounter({ etcd, system }: World): boolean {
  const leader = etcd.elect();
  return system.servesCounter && leader !== undefined && answers(leader);
}

/**
 * Without the leader's counter, a running member of which the guard can reach neither port, and whose Node or Pod is
 * not Ready or gone, looks just like a dead one. No rule can tell them apart, so that state is not generated: the way
 * to its peer port opens before a probe meets it. A rejecting firewall before a member with no Node is the same state.
 */
function avoidInherentLimit(world: World): void {
  if (hasCounter(world)) return;
  world.noteFailedHosts();
  for (const member of world.etcd.members.filter(isCutOff))
    if (member.outlivedHost || (!member.registered && member.path === 'rejected')) member.hidesPeerPort = false;
}

/** What a real probe would learn now, and whether it would have to wait for its timeout. */
export function probe(world: World): { result: EtcdProbe; timesOut: boolean } {
  const { etcd } = world;
  if (etcd.members.some(isCutOff)) avoidInherentLimit(world);
  const leader = etcd.elect();
  const reads = (member: Member): boolean => leader !== undefined && takesPart(member);
  const timesOut = etcd.members.some((member) =>
    answers(member) ? !reads(member) : member.started && !isPortClosed(member),
  );
  const certificates = etcd.members
    .filter(({ up, path }) => up && path === 'expired certificate')
    .map(({ name }) => ({ kind: 'server', holder: name, notAfter: '1970-01-01T00:00:00Z' }) as const);
  if (!etcd.members.some(answers)) {
    const symptoms = etcd.members.flatMap((member) => symptomOf(member) ?? []);
    const noAnswer = symptoms.length === 0;
    return { result: { reachable: false, cause: 'no answer', symptoms, noAnswer, certificates }, timesOut };
  }
  const { alarms } = etcd;
  const isCorrupt = ({ id }: Member): boolean =>
    alarms.some(({ memberId, type }) => memberId === id && type === 'CORRUPT');
  const quorate = etcd.members.some((member) => answers(member) && reads(member) && !member.learner);
  const counter = hasCounter(world);
  const contactOf = (member: Member): Contact => {
    if (answers(member)) return (reads(member) || member.learner) && !isCorrupt(member) ? 'full' : 'partial';
    return symptomOf(member) ? 'fault' : 'none';
  };
  const members = etcd.members.map((member) => {
    const contact = contactOf(member);
    const asked = contact === 'none' && member.started;
    return {
      id: member.id,
      name: member.started ? member.name : '',
      peerURLs: member.peerURLs,
      clientURLs: member.started ? member.clientURLs : [],
      learner: member.learner,
      leader: quorate && member === leader,
      contact,
      symptom: symptomOf(member),
      portClosed: (asked && isPortClosed(member)) || undefined,
      peerPortAnswers: (asked && member.up && !member.hidesPeerPort) || undefined,
      vitals: answers(member) ? { ...VITALS, ...etcd.position } : undefined,
      heardByLeader: asked && counter ? member.up && member.partition !== 'mute' : undefined,
    };
  });
  return { result: { reachable: true, clusterId: etcd.clusterId, quorate, members, alarms, certificates }, timesOut };
}
