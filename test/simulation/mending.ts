import { AILMENTS } from './ailments.js';
import { doChore } from './chores.js';
import { onlyLooks, runCommandLine } from './commands.js';
import { applies } from './conditions.js';
import type { Deployment } from './deployment.js';
import { takesPart } from './etcd.js';
import { unlessCallFails } from './link.js';
import { setReady } from './machine-actions.js';
import { probe } from './probe.js';
import { controlPlaneView, detectProfile, type Finding, findingsOf, type Report, reportOf } from './source.js';
import { SETTINGS, type World } from './world.js';

/** Seven members with a fault each take fewer steps and waits than this. */
const MAX_STEPS = 120;
/** The guard probes once in each wait. After a longer gap it could not say how long a member has been down. */
const WAIT_MS = 28_000;

/** With fewer sound disks than a majority, only `recover` helps. That is tested on real hosts. */
function canBeMended({ etcd }: World): boolean {
  // A restore can revive a machine whose name another has taken. One needs a new name, and hosts are known by theirs here.
  if (etcd.members.some(({ host }) => etcd.on(host).filter(({ up }) => up).length > 1)) return false;
  const voters = etcd.members.filter(({ learner }) => !learner);
  const isCorrupt = (id: string): boolean =>
    etcd.alarms.some((each) => each.memberId === id && each.type === 'CORRUPT');
  return 2 * voters.filter(({ id, lost }) => !lost && !isCorrupt(id)).length > voters.length;
}

function isHealthy({ etcd }: World): boolean {
  const { members, alarms } = etcd;
  const isSound = members.every((member) => takesPart(member) && !member.learner && member.path === 'open');
  return isSound && members.length >= 3 && alarms.length === 0;
}

/** Through the guard, or with the API server down, as root on a host. */
async function status(world: World, guard: Deployment): Promise<Report> {
  const [leader] = guard.replicas;
  const report = await unlessCallFails((leader!.link.alive ? leader! : guard.cli()).status());
  if (report) return report;
  const facts = { quorum: 'control-plane', now: world.scheduler.now, topology: 'Stacked' as const, claims: [] };
  const profile = detectProfile([], world.system.name);
  const view = controlPlaneView({ ...facts, profile, etcd: probe(world).result, hosts: [], hostsUnknown: true });
  return reportOf(view, findingsOf(view, SETTINGS.timing));
}

/** What happens by itself meanwhile: a dead machine's Node or a dead member's Pod turns not Ready, and a running learner is promoted. */
async function wait(world: World): Promise<void> {
  await world.scheduler.sleep(WAIT_MS);
  for (const member of world.etcd.members) {
    if (member.lost || (world.kind === 'StatefulSet' && !member.up)) setReady(world, member, false);
    if (member.learner && world.etcd.quorate && world.random.chance(0.5)) world.etcd.promote(member);
  }
  world.distribution?.retry();
}

/** The steps of these follow one another. Those of any other finding are choices, unless they begin with "Then". */
const SEQUENCES = ['EtcdAlarm', 'MemberMissing'];

/** Takes a finding's first step that changes something, with those that follow on from it. False if there is none. */
async function work(world: World, guard: Deployment, found: Finding, refused: string[]): Promise<boolean> {
  let hasActed = false;
  let isPassedOver = false;
  for (const step of found.fix) {
    const { text, command } = step;
    const followsOn = text.startsWith('Then ') || SEQUENCES.includes(found.code);
    if (hasActed && !followsOn) break;
    isPassedOver = text.startsWith('Then ') ? isPassedOver : !applies(world, step, [], true);
    if (isPassedOver) continue;
    const since = world.scheduler.now;
    const chore = doChore(world, text, found.subject);
    if (chore === undefined && command === undefined) throw new Error(`The operator cannot do this: ${text}`);
    const runs = chore === undefined && !onlyLooks(command!);
    if (runs && !(await runCommandLine(world, guard, command!))) refused.push(command!);
    if (!runs && !chore) continue;
    hasActed = true;
    await guard.reconcile();
    const meant = world.history.all('fault').flatMap(({ kind, detail }) => (kind === 'corrupt member' ? detail! : []));
    world.history.add({ type: 'followed', step: runs ? command! : text, meant, since });
  }
  return hasActed;
}

/** An operator who does what `status` says, the gravest finding first, until it has nothing more to say. */
export async function mend(world: World, guard: Deployment): Promise<void> {
  const { etcd, history, random } = world;
  for (let count = random.pick([0, 1, 1, 2]); count > 0 && etcd.members.length > 0; count--)
    random.pick(AILMENTS)(world, guard, random.pick(etcd.members));
  await world.scheduler.sleep(1000);
  const refused: string[] = [];
  for (let steps = 0; canBeMended(world); steps++) {
    await guard.reconcile();
    const { state, findings } = await status(world, guard);
    const isDone = state === 'Healthy' && isHealthy(world);
    if (isDone || steps === MAX_STEPS) {
      const left = isDone ? undefined : JSON.stringify(findings);
      return history.add({ type: 'mended', steps, left, refused });
    }
    let hasActed = false;
    for (const found of findings) hasActed ||= await work(world, guard, found, refused);
    if (!hasActed) await wait(world);
  }
}
