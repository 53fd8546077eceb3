// Loaded into each replica with --import. It wraps the build's ports to journal what the guard does, and to kill the
// process at a chosen step of a removal. It changes no decision.
import { appendFileSync, existsSync, unlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

const { tapped } = createRequire(import.meta.url)(join(process.env.FAULTS_BUILD, 'dist/loader.js')).program;
const { Remover } = await tapped.remover();
const { EtcdMembership } = await tapped.membership();
const { KubeQuorumStore } = await tapped.quorums();
const { KubeRemovalStore } = await tapped.removals();

const folder = process.env.FAULTS_TAP;
const CONTROL_PLANE = 'control-plane';
let lookBegan = 0;

/** The history has one clock, however wrong this replica's is. */
const trueTime = () => Date.now() - Number(process.env.LAB_CLOCK_SKEW_MS ?? 0);

function journal(entry) {
  appendFileSync(join(folder, 'journal'), `${JSON.stringify({ ...entry, at: trueTime() })}\n`);
}

/** A trap is a file named after a step. The replica that deletes it dies. */
function reach(step) {
  if (!existsSync(join(folder, step))) return;
  try {
    unlinkSync(join(folder, step));
  } catch {
    return;
  }
  journal({ type: 'fault', kind: `kill the guard: ${step}` });
  process.kill(process.pid, 'SIGKILL');
}

function wrap(owner, method, around) {
  const real = owner.prototype[method];
  if (typeof real !== 'function') throw new Error(`${owner.name} has no method ${method} to tap`);
  owner.prototype[method] = function (...args) {
    return around.call(this, () => real.apply(this, args), ...args);
  };
}

wrap(Remover, 'observe', function (real) {
  if (this.options.observer.quorum === CONTROL_PLANE) lookBegan = trueTime();
  return real();
});

// A write may commit though its reply is lost, so it is journalled before it is sent.
wrap(KubeQuorumStore, 'write', async (real, base, { claims }) => {
  if (base.name !== CONTROL_PLANE || !claims) return real();
  const before = ({ name }) => base.claims.find((old) => old.name === name);
  const starting = claims.filter((next) => next.phase === 'Removing' && before(next)?.phase !== 'Removing');
  const ending = base.claims.filter(
    ({ name, intent }) => intent !== 'Lock' && intent !== 'Cordon' && !claims.some((next) => next.name === name),
  );
  for (const { memberId } of ending) journal({ type: 'kept', member: memberId });
  for (const { name, memberId } of starting)
    journal({ type: 'committed', member: memberId, removal: name, since: lookBegan });
  const written = await real();
  if (written && claims.some((next) => !before(next) && next.intent !== 'Lock' && next.intent !== 'Cordon'))
    reach('reserved');
  if (written && starting.length > 0) reach('marked Removing');
  if (written && ending.length > 0) reach('released');
  return written;
});

wrap(KubeRemovalStore, 'create', async (real) => {
  const created = await real();
  if (created) reach('recorded');
  return created;
});

wrap(KubeRemovalStore, 'setStatus', async (real, { name, spec }, { phase, code }) => {
  const updated = await real();
  if (updated && phase === 'Cancelled')
    journal({ type: 'cancelled', member: spec.memberId, removal: name, code: code ?? '', intent: spec.intent });
  if (updated && code === 'RemovalStarted') reach('started');
  if (updated && phase === 'Succeeded') reach('succeeded');
  return updated;
});

wrap(EtcdMembership, 'moveLeader', (real) => real().finally(() => reach('leader moved')));

wrap(EtcdMembership, 'remove', async (real, member) => {
  journal({ type: 'sent', member, since: lookBegan });
  await real();
  reach('member removed');
});
