import { nodePath, succeed } from '../lab/index.js';
import { GUARD_BLINDERS, inject } from './disturbances.js';
import { untilFinished, untilSetIsWhole } from './settle.js';
import type { Stage } from './stage.js';
import { replenish } from './storm.js';
import { deleteNode, drain, insistOnDelete, recordDelete } from './traffic.js';

/** The steps at which tap.js can kill the guard, in the order of a removal. */
export const STEPS = [
  'reserved',
  'recorded',
  'leader moved',
  'started',
  'marked Removing',
  'member removed',
  'succeeded',
  'released',
];

async function removeMachine(stage: Stage, name: string): Promise<void> {
  await drain(stage, name);
  await insistOnDelete(stage, name);
  await untilFinished(stage);
}

/** Removes etcd's leader, and kills the guard right after each of these steps. */
export async function killAtSteps(stage: Stage, steps: string[]): Promise<void> {
  // An election can take the leadership away first, and with it a step. Then another removal is made for that step.
  for (let left = steps, tries = 0; left.length > 0 && tries < 4; tries++) {
    await replenish(stage);
    left.forEach((step) => stage.setTrap(step));
    await removeMachine(stage, (await stage.lab.etcd.leader()).name);
    await stage.untilGuardServes();
    left = left.filter((step) => stage.isTrapSet(step));
    left.forEach((step) => stage.clearTrap(step));
  }
}

/**
 * As many deletes as the cluster can spare are admitted, and the companion dies before it acts on them. Then the guard
 * loses sight of one more member, whose Node is deleted too.
 */
export async function deleteOneTooMany(stage: Stage): Promise<void> {
  const { random } = stage;
  const [last, ...others] = random.shuffled((await replenish(stage)).present) as [string, ...string[]];
  const spared = others.slice(0, Math.floor(others.length / 2));
  await Promise.all([last, ...spared].map((name) => drain(stage, name)));
  stage.setTrap('recorded');
  await Promise.all(spared.map((name) => insistOnDelete(stage, name)));
  const end = await inject(stage, random.pick(Object.keys(GUARD_BLINDERS)), stage.lab.member(last));
  await stage.until(() => !stage.isTrapSet('recorded'), 'a removal to be recorded');
  await deleteNode(stage, last, true);
  await end();
  await untilFinished(stage);
}

/** The machine of the replica that runs the companion is removed, so that replica loses its API server midway. */
export async function removeOwnMachine(stage: Stage): Promise<void> {
  await replenish(stage);
  const lease = await stage.until(
    async () => (await stage.lab.api.list('/apis/coordination.k8s.io/v1/namespaces/etcd-guard/leases'))[0],
    "the guard's Lease",
  );
  const replica = stage.guard.replicas.find(({ port }) => lease.spec.holderIdentity?.endsWith(`:${port}`));
  stage.fault("remove the member under the guard's own API server");
  await removeMachine(stage, stage.machines[replica?.index ?? 0]!);
}

/** With no replica alive, ordinary work goes on, and an override frees a control-plane Node and keeps its member. */
export async function killWholeGuard(stage: Stage): Promise<void> {
  const { lab, history, random, bitnami } = stage;
  const { nodes } = lab;
  const name = random.pick((await replenish(stage)).present);
  const { id } = lab.member(name);
  await stage.killGuard();
  stage.fault('kill both replicas');
  const attempt = async (what: string, work: () => Promise<unknown>): Promise<void> => {
    // Only a refusal is an obstruction. A request that a busy API server dropped is sent again.
    const passed = await stage.until(
      () =>
        work().then(
          () => ({ passed: true }),
          (error: Error) => (/webhook/.test(error.message) ? { passed: false } : Promise.reject(error)),
        ),
      what,
    );
    history.add({ type: 'bystander', what, ...passed });
  };
  const ensure = async (exists: boolean, node: string, change: () => Promise<unknown>): Promise<unknown> =>
    ((await nodes.find(node)) !== undefined) === exists || change();
  await attempt("a worker's join", () => ensure(true, 'w9', () => nodes.create({ name: 'w9' })));
  await attempt("a worker's delete", () => ensure(false, 'w9', () => lab.api.delete(nodePath('w9'))));
  await attempt("a kubelet's heartbeat", () => nodes.setReady(name, true));
  await attempt('a cordon', () => nodes.cordon(name));
  await attempt('an uncordon', () => nodes.uncordon(name));
  await attempt('a new label', () => nodes.label(name, { tested: String(Date.now()) }));
  for (const pod of bitnami?.podNames.slice(0, 1) ?? []) {
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod } };
    await attempt('an eviction', () => lab.api.create(`${bitnami!.podsPath}/${pod}/eviction?dryRun=All`, eviction));
  }
  await attempt('an override', () => nodes.annotate(name, { 'etcdguard.dev/override': 'the guard is down' }));
  history.flag('overridden', id, true);
  const since = Date.now();
  await attempt('an overridden delete', () => lab.api.delete(nodePath(name)));
  recordDelete(stage, name, since, false);
  const strip = (): Promise<unknown> => lab.api.patch(nodePath(name), { metadata: { finalizers: null } });
  await attempt('dropping the finalizer', () => ensure(false, name, strip));
  await stage.untilGuardServes();
  await untilFinished(stage);
  history.flag('overridden', id, false);
  await stage.killGuard();
  await attempt("a control-plane Node's join", () => ensure(true, name, () => lab.register(name)));
}

/** Dry runs and read-only commands, each about an operation that would be admitted. */
export async function lookAround(stage: Stage): Promise<void> {
  const { lab, guard, bitnami, history } = stage;
  const { present } = await replenish(stage);
  const state = async (): Promise<string[]> => {
    const quorums = await Promise.all(
      ['control-plane', ...(bitnami ? [bitnami.quorum] : [])].map((name) => guard.quorum(name)),
    );
    const reservations = quorums.flatMap(({ status }) => status?.reservations ?? []);
    return [
      ...reservations.map(({ name, reservedAt }) => `reservation ${name} of ${reservedAt}`),
      ...(await guard.removals()).map(({ metadata }) => `removal ${metadata.name}`),
      `the members: ${(await stage.listedMachines()).join()}`,
    ];
  };
  const look = async (what: string, request: () => Promise<unknown>): Promise<void> => {
    const before = await stage.until(state, 'the state before a dry run');
    await stage.until(request, `${what} to be admitted`);
    const after = await stage.until(state, 'the state after a dry run');
    history.add({ type: 'looked', what, changes: after.filter((line) => !before.includes(line)) });
  };
  for (const name of present) {
    await drain(stage, name);
    await look(`a dry-run delete of ${name}`, () => lab.api.delete(`${nodePath(name)}?dryRun=All`));
  }
  const [subject] = present as [string];
  for (const args of [
    ['check', 'delete', subject],
    ['remove-member', subject, '--healthy', '--dry-run'],
  ])
    await look(`etcd-guard ${args.join(' ')}`, () => succeed(guard.cli(args), args[0]!).then(() => true));
  await untilSetIsWhole(stage);
  for (const name of bitnami?.podNames ?? []) {
    // As `kubectl drain --dry-run=server` sends it.
    const eviction = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name },
      deleteOptions: { dryRun: ['All'] },
    };
    await look(`a dry-run eviction of ${name}`, () =>
      lab.api.create(`${bitnami!.podsPath}/${name}/eviction`, eviction),
    );
  }
}
