import { randomBytes } from 'node:crypto';
import { MemoryQuorumStore, MemoryRemovalStore } from '../../companion/memory-stores.js';
import { Remover } from '../../companion/remover.js';
import { Snapshotter } from '../../companion/snapshotter.js';
import { formatDuration } from '../../core/duration.js';
import { CodedError } from '../../core/errors.js';
import { hostOf } from '../../core/members.js';
import type { Member, RemovalRecord, RemovalSpec } from '../../core/model.js';
import { poll } from '../../core/poll.js';
import type { QuorumStore, RemovalStore } from '../../core/ports.js';
import { isFinished } from '../../core/removal/records.js';
import { positionOf } from '../../core/removal/restore.js';
import type { Log } from '../../core/runtime.js';
import { alarmsIn, isControlPlane } from '../../core/view.js';
import { alarmSteps, describeAlarm } from '../../core/wording/cluster.js';
import type { Step } from '../../core/wording/text.js';
import { EtcdMembership } from '../../etcd/membership.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeRemovalStore } from '../../kube/removals.js';
import { whoami } from '../../kube/whoami.js';
import { readGuard } from '../../observe/guard-state.js';
import type { Observation, ViewSource } from '../../observe/sources.js';
import { systemClock } from '../../runtime/clock.js';
import { EXIT, type ExitCode, Refusal } from '../context.js';
import { printLine, withConnectionFlags } from '../output/printer.js';
import { refusal, refusalByGuard } from '../output/verdict-text.js';
import type { Session } from '../session.js';
import { retryOnApiError } from './api-retry.js';

export interface RemovalRequest {
  target: Member;
  allowHealthy: boolean;
  reason: string;
  timeoutMs: number;
  /** Undoes what the command did beforehand. */
  ifKept?: Step;
}

const POLL_MS = 300;

/** Refuses a removal that the guard could not carry out, before the user is shown a plan for it. */
export function assertGuardRemoves({ guard, view }: Observation, { flags }: Session): void {
  // Where the CRDs are installed, a removal is recorded in the very etcd that takes no writes.
  const [alarm] = isControlPlane(view) && guard.state !== 'absent' ? alarmsIn(view) : [];
  if (alarm) {
    const message = `no removal can be recorded, because ${describeAlarm(view, alarm)}.`;
    throw refusal('EtcdAlarm', message, alarmSteps(view, alarm), flags);
  }
  const enforce = { text: "Set the chart's value mode=enforce first" };
  if (guard.state === 'running' && guard.heartbeat.mode === 'warn')
    throw refusal('WarnMode', 'the guard is in warn mode, which removes nothing.', [enforce], flags);
}

/** Who will do the removal, for the plan. */
export function describeRemover({ guard, source }: Observation): string[] {
  if (guard.state === 'absent')
    return ['No guard is installed, so nothing is reserved: make sure that nobody else is taking a member out now.'];
  return guard.state === 'stopped' && source === 'etcd'
    ? ['The guard is not running, so this command reserves and removes the member itself.']
    : [];
}

/** With rules set, the webhook judges the request itself, and fails closed. Trying again would not help. */
function asRefusal(error: unknown): never {
  if (!(error instanceof ApiError)) throw error;
  const { failure, message } = error;
  if (failure.kind === 'guard-not-called')
    throw new Refusal(
      'GuardNotRunning',
      `the policy has rules, so no removal is taken while the guard cannot be asked: ${message}`,
      { exitCode: EXIT.unknown },
    );
  throw failure.kind === 'denied-by-guard' ? refusalByGuard(failure.denial) : error;
}

/** One request for a removal, followed to its end. A running guard carries it out; else the same code runs here. */
export class Removal {
  private readonly quorums: QuorumStore;
  private readonly records: RemovalStore & Pick<KubeRemovalStore, 'read' | 'withdraw'>;
  private snapshotter?: Snapshotter;
  private deadline = 0;
  private printed = '';

  constructor(
    private readonly session: Session,
    private readonly viewSource: Pick<ViewSource, 'direct' | 'quorum'>,
    private readonly observation: Observation,
    private readonly request: RemovalRequest,
  ) {
    const alone = observation.guard.state === 'absent';
    this.quorums = alone ? new MemoryQuorumStore() : session.cluster.quorums;
    this.records = alone ? new MemoryRemovalStore(systemClock) : session.cluster.removals;
  }

  /** Returns once the member has left etcd, with the name of the record if the cluster keeps one. */
  async run(): Promise<string | undefined> {
    this.deadline = systemClock.now() + this.request.timeoutMs;
    const name = await this.file();
    await poll(systemClock, { everyMs: POLL_MS }, () => this.step(name), Boolean)
      .catch((cause: unknown) => {
        if (cause instanceof Refusal) throw cause;
        throw new Error('lost sight of the removal, which may still go ahead; run this again to follow it', { cause });
      })
      .finally(() => this.snapshotter?.stop());
    return this.observation.guard.state === 'absent' ? undefined : name;
  }

  /** True once the member has left. Every other end is thrown. */
  private async step(name: string): Promise<boolean> {
    const { context, flags } = this.session;
    const { deadline } = this;
    // A timeout in the middle of a step is safe. The withdrawal that follows is a compare-and-swap, so it fails if that
    // step has changed the record.
    if (!context.signal.aborted)
      await retryOnApiError(this.session, deadline, () => this.advance()).catch((error: unknown) => {
        if (systemClock.now() < deadline) throw error;
      });
    const record = await retryOnApiError(this.session, deadline, () => this.records.read(name));
    const status = { text: 'See where things stand', command: 'etcd-guard status' };
    if (!record) throw refusal('Withdrawn', `someone deleted the EtcdMemberRemoval ${name}.`, [status], flags);
    const { phase, code = phase, message = '' } = record.status;
    // The plan saw the member, so someone else has removed it since.
    if (code === 'NoSuchMember') {
      printLine(context, `MemberRemoved: member ${record.spec.memberId} has already left etcd.`);
      return true;
    }
    if (phase === 'Cancelled') throw refusal(code, message, [], flags);
    this.printProgress(record);
    if (phase === 'Succeeded') return true;
    if (context.signal.aborted || systemClock.now() > deadline) await this.giveUp(record);
    return false;
  }

  /** Takes up the request of an earlier run that was cut off, or else makes one. */
  private async file(): Promise<string> {
    const { target, allowHealthy, reason } = this.request;
    const { view, records } = this.observation;
    if (!view.etcd.reachable) throw new CodedError('EtcdUnreachable', view.etcd.cause);
    const host = hostOf(target);
    const spec: RemovalSpec = {
      quorum: view.quorum,
      clusterId: view.etcd.clusterId,
      memberId: target.id,
      memberName: target.name,
      nodeName: host?.kind === 'Node' ? host.name : undefined,
      intent: 'Requested',
      allowHealthy,
      requestedBy: (await retryOnApiError(this.session, this.deadline, () => whoami(this.session.cluster.api)))
        .username,
      reason,
    };
    const same = ['clusterId', 'memberId', 'intent', 'allowHealthy', 'requestedBy'] as const;
    const isRecent = ({ createdAt }: RemovalRecord): boolean =>
      view.now - createdAt < this.session.settings.timing.intentLifetime / 2;
    const earlier = records.find(
      (record) =>
        !isFinished(record) &&
        record.origin !== 'copy' &&
        isRecent(record) &&
        same.every((key) => record.spec[key] === spec[key]),
    );
    const name = earlier?.name ?? `${target.id}-${randomBytes(4).toString('hex')}`;
    if (this.session.context.signal.aborted) throw new Refusal('Interrupted', 'the member is kept.');
    // A create that timed out may have committed. Its repeat then finds the name taken, which is as good.
    if (!earlier)
      await retryOnApiError(this.session, this.deadline, () =>
        this.records.create(name, spec, positionOf(view.members)).catch(asRefusal),
      );
    if (this.observation.guard.state !== 'absent')
      printLine(this.session.context, `${earlier ? 'Taking up' : 'Created'} EtcdMemberRemoval ${name}.`);
    return name;
  }

  private async advance(): Promise<void> {
    const { cluster, settings, context } = this.session;
    const { direct, quorum } = this.viewSource;
    if (!direct) return;
    const guard = this.observation.guard.state === 'absent' ? this.observation.guard : await readGuard(cluster, quorum);
    if (guard.state === 'running' && guard.report.reachable) return;
    const line: Log['info'] = ({ code }, message) => {
      if (code.startsWith('Leader') || code === 'SnapshotFailed') printLine(context, `${code}: ${message}.`);
    };
    const log = { debug: line, info: line, warn: line, error: line };
    const { connections } = direct;
    this.snapshotter ??= Snapshotter.for(settings.snapshots, { connections, clock: systemClock, log });
    await new Remover({
      observer: direct.observer,
      quorums: this.quorums,
      removals: this.records,
      membership: new EtcdMembership(connections),
      snapshots: this.snapshotter?.gate,
      timing: settings.timing,
      mode: 'enforce',
      policy: settings.policy,
      trustsClock: true,
      onError: (error) => {
        throw error;
      },
      onlyMember: this.request.target.id,
      clock: systemClock,
      log,
      onStatus: (record) => record.status.phase !== 'Cancelled' && this.printProgress(record),
    }).run();
  }

  private printProgress({ status: { phase, code, message = '' } }: RemovalRecord): void {
    const line = code === undefined ? '' : `${phase === 'Blocked' ? 'Waiting. ' : ''}${code}: ${message}`;
    if (line !== this.printed && line !== '') printLine(this.session.context, line);
    this.printed = line;
  }

  /**
   * Withdraws the request, so that the member is not removed later with nobody watching, and throws. It returns only if
   * the record has changed meanwhile, and must be read again.
   */
  private async giveUp(record: RemovalRecord): Promise<void> {
    const { context, flags } = this.session;
    const { phase, code, message = '' } = record.status;
    const interrupted = context.signal.aborted;
    const stopped = (outcome: string, steps: Step[], exitCode: ExitCode): Refusal =>
      new Refusal(
        interrupted ? 'Interrupted' : 'TimedOut',
        interrupted ? outcome : `not done after ${formatDuration(this.request.timeoutMs)}; ${outcome}`,
        {
          details: [code === undefined ? 'Nothing had taken the request up.' : `${code}: ${message}`],
          steps: steps.map((step) => withConnectionFlags(step, flags)),
          exitCode,
        },
      );
    if (phase === 'Removing') {
      const follow = { text: 'Run this command again to follow it, or look later', command: 'etcd-guard status' };
      throw stopped('the removal has begun, and cannot be withdrawn.', [follow], EXIT.unknown);
    }
    if (!(await retryOnApiError(this.session, this.deadline, () => this.records.withdraw(record)))) return;
    // With no guard running, its claim is ours to release.
    await retryOnApiError(this.session, this.deadline, () => this.advance()).catch(() => undefined);
    const exitCode = code === undefined && !interrupted ? EXIT.unknown : EXIT.refused;
    const { ifKept } = this.request;
    const steps = ifKept ? [{ text: 'Run this command again to go on' }, ifKept] : [];
    throw stopped('the request is withdrawn, and the member is kept.', steps, exitCode);
  }
}
