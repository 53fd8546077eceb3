import { isRemoval } from '../core/claims/claim.js';
import type { Policy } from '../core/decide/policy.js';
import { nodeToReleaseFirst, stoppingApiServer } from '../core/departure.js';
import type { Mode, RemovalRecord, RemovalStatus } from '../core/model.js';
import type { Membership } from '../core/ports.js';
import { hasLostNode, markFor, type RemovalJob, type RemovalTiming } from '../core/removal/intent.js';
import { lastPosition } from '../core/removal/last-position.js';
import { isFinished, isRecordOf, type RemovalCall } from '../core/removal/records.js';
import { nextRemovalStep } from '../core/removal/step.js';
import { describeError } from '../core/runtime.js';
import { isControlPlane, type View } from '../core/view.js';
import type { Observer } from '../observe/observer.js';
import { processBacklog } from './backlog.js';
import { type AgeOf, ClaimAges } from './claim-ages.js';
import { transferLeadership } from './leader-transfer.js';
import type { NodeWriter } from './node-reconciler.js';
import type { OwnHost } from './own-host.js';
import { hasStatus, RemovalWriter, type RemovalWriterOptions, type StoredState } from './removal-writer.js';
import type { SnapshotGate } from './snapshot-gate.js';

export interface RemoverOptions<V extends View> extends RemovalWriterOptions {
  observer: Observer<V>;
  membership: Membership;
  timing: RemovalTiming;
  mode: Mode;
  policy?: Policy;
  nodes?: Pick<NodeWriter, 'patchMetadata'>;
  /** Whether a watch has seen the Node with this UID go, with the override on it. */
  wentWithOverride?(uid: string): boolean;
  snapshots?: SnapshotGate;
  /** For a replica on a control-plane host. */
  ownHost?: OwnHost;
  /** Leaves every other member's removal alone, for a caller who was asked about one. */
  onlyMember?: string;
  /** For a process that runs once. It cannot watch a claim age, so it goes by the clock. */
  trustsClock?: boolean;
  /** One removal's step has failed. Unless this throws, the others go on. */
  onError?(error: unknown): void;
}

/** One consistent observation: the records, then the EtcdQuorum, then the Nodes and etcd. */
export interface ReconcileState<V extends View> extends StoredState {
  view: V;
  ageOf: AgeOf;
  beganAt: number;
  seenAt: number;
}

/** The records and the EtcdQuorum as they were last read, while nothing is under way and the watches show no change. */
export type Unchanged = Pick<StoredState, 'removals'> & Partial<Pick<StoredState, 'stored'>>;

/** An observation is acted on only this soon after it ended. Later, the process may have been paused in between. */
const FRESH_MS = 2000;
/** The pause may also fall inside the observation, after its probe. A retry makes no compare-and-swap that would notice. */
const MAX_OBSERVATION_MS = 20_000;
/** Removing a leader stalls writes for a second or two, but is safe. So a transfer that keeps failing is given up. */
const MAX_LEADER_MOVES = 3;
const MAX_OBSERVATIONS = 20;
/** kubectl reads the Node once more after its delete, and needs a moment of its API server to see that it has gone. */
const CALLER_RETURNS_MS = 1000;
/** More failures than this in one run are the API server's, and not some record's. */
const MAX_FAILURES = 3;

/** What has been tried in this run, by removal name. */
interface Attempts {
  leaderMoves: Map<string, number>;
  /** The call was sent. The value is etcd's error, if there was one. */
  sent: Map<string, string | undefined>;
  failed: Set<string>;
  /** A member is about to go, so from now on every Node's address is read anew. */
  thorough?: boolean;
}

function nameOf({ record, claim }: RemovalJob): string {
  return (claim ?? record)?.name ?? '';
}

function jobsIn({ records, stored }: Pick<ReconcileState<View>, 'records' | 'stored'>): RemovalJob[] {
  const claimed = stored.claims
    .filter(isRemoval)
    .map((claim) => ({ claim, record: records.find((record) => isRecordOf(claim, record)) }));
  const open = records.filter((record) => !isFinished(record) && !claimed.some((job) => job.record === record));
  return [...claimed, ...open.map((record) => ({ record }))];
}

/** Carries out the steps that the core decides. All progress is stored, so a crash at any point loses none. */
export class Remover<V extends View> {
  private readonly ages: ClaimAges;
  /** Those that failed in the last run go last, so that they starve no other. */
  private failedBefore = new Set<string>();
  /** The UIDs of the claims' Nodes that were already gone at the first observation. */
  private goneBeforeStart?: string[];

  private readonly writer: RemovalWriter;

  constructor(private readonly options: RemoverOptions<V>) {
    this.writer = new RemovalWriter(options);
    this.ages = new ClaimAges(options.clock, options.trustsClock);
  }

  async observe(unchanged?: Unchanged, thorough = false): Promise<ReconcileState<V>> {
    const { observer, quorums, removals, clock } = this.options;
    const beganAt = clock.monotonic();
    const all = unchanged?.removals ?? (await removals.list());
    const records = all.records.filter(({ spec }) => spec.quorum === observer.quorum);
    const stored = unchanged?.stored ?? (await quorums.ensure(observer.quorum));
    const ageOf = this.ages.watch(stored.claims);
    const isIdle = unchanged !== undefined && stored.claims.length === 0;
    const view = await (jobsIn({ records, stored }).length > 0
      ? observer.observeLive(stored, { oldAddresses: !thorough })
      : ((isIdle ? observer.observeIdle?.(stored) : undefined) ?? observer.observeCached(stored)));
    this.goneBeforeStart ??= stored.claims
      .filter((claim) => isRemoval(claim) && hasLostNode(view, claim))
      .map(({ object }) => object.uid);
    return { records, removals: all, stored, view, ageOf, beganAt, seenAt: clock.monotonic() };
  }

  /** Advances every removal as far as it can go now, one at a time, and returns the last observation. */
  async run(interrupted?: AbortSignal, unchanged?: Unchanged): Promise<ReconcileState<V>> {
    const attempts: Attempts = { leaderMoves: new Map(), sent: new Map(), failed: new Set() };
    for (let observations = 1; ; observations += 1) {
      const state = await this.observe(observations === 1 ? unchanged : undefined, attempts.thorough);
      if (observations < MAX_OBSERVATIONS && (await this.advanceAny(state, attempts))) continue;
      await this.answerRequests(state, attempts, interrupted);
      this.failedBefore = attempts.failed;
      const others = state.removals.records.filter(({ spec }) => spec.quorum !== state.view.quorum);
      return { ...state, removals: { ...state.removals, records: [...others, ...state.records] } };
    }
  }

  private jobs(state: ReconcileState<V>, { failed }: Attempts): RemovalJob[] {
    const { onlyMember } = this.options;
    const rank = (job: RemovalJob): number => Number(this.failedBefore.has(nameOf(job)));
    const reported = lastPosition(state.stored, state.view);
    return jobsIn(state)
      .filter(
        (job) =>
          !failed.has(nameOf(job)) &&
          (onlyMember === undefined || (job.claim ?? job.record?.spec)?.memberId === onlyMember),
      )
      .map((job) => ({
        ...job,
        reported,
        watchedMs: job.claim && state.ageOf(job.claim),
        goneBeforeStart: job.claim && this.goneBeforeStart?.includes(job.claim.object.uid),
        wentWithOverride: job.claim && this.options.wentWithOverride?.(job.claim.object.uid),
      }))
      .sort((a, b) => rank(a) - rank(b));
  }

  /** The new status of a request that holds no claim and gets none. That changes nothing that an observation has seen. */
  private answerTo({ view }: ReconcileState<V>, job: RemovalJob): RemovalStatus | undefined {
    if (job.claim) return undefined;
    const step = nextRemovalStep(view, job, this.options.timing, this.options.mode, this.options.policy);
    return step.do === 'report' || step.do === 'end' ? step.status : undefined;
  }

  private async answerRequests(state: ReconcileState<V>, attempts: Attempts, interrupted?: AbortSignal): Promise<void> {
    const answers = this.jobs(state, attempts).flatMap((job) => {
      const status = this.answerTo(state, job);
      const isDue = job.record && status && (!hasStatus(job.record, status) || markFor(state.view, job));
      return isDue ? [{ job, status }] : [];
    });
    const write = ({ job, status }: (typeof answers)[number]): Promise<boolean> =>
      this.isolated(nameOf(job), attempts, async () => {
        // One that ends here and now is marked later, with the other finished ones.
        const record = isFinished({ status }) ? job.record : await this.marked(state, job);
        return record !== undefined && this.writer.setStatus(state, record, status);
      });
    await processBacklog(answers, write, this.options.clock, interrupted);
  }

  /** The job's record, with its mark on it. Undefined when someone else wrote first. */
  private async marked(state: ReconcileState<V>, job: RemovalJob): Promise<RemovalRecord | undefined> {
    const mark = markFor(state.view, job);
    return mark && job.record ? this.writer.mark(state, job.record, mark.position) : job.record;
  }

  private async isolated(name: string, { failed }: Attempts, step: () => Promise<boolean>): Promise<boolean> {
    if (failed.size >= MAX_FAILURES) return false;
    try {
      return await step();
    } catch (error) {
      this.options.onError?.(error);
      if (!this.failedBefore.has(name))
        this.options.log.error({ code: 'RemovalFailed', removal: name }, describeError(error));
      failed.add(name);
      return false;
    }
  }

  /** True when something changed that calls for a new observation. */
  private async advanceAny(state: ReconcileState<V>, attempts: Attempts): Promise<boolean> {
    for (const job of this.jobs(state, attempts).filter((each) => !this.answerTo(state, each)))
      if (await this.isolated(nameOf(job), attempts, () => this.advance(state, job, attempts))) return true;
    return false;
  }

  /** True when something changed that calls for a new observation. */
  private async advance(state: ReconcileState<V>, job: RemovalJob, attempts: Attempts): Promise<boolean> {
    const { quorums, removals, timing, mode, policy } = this.options;
    const step = nextRemovalStep(state.view, job, timing, mode, policy);
    switch (step.do) {
      case 'wait':
        return false;
      case 'release':
        await this.writer.release(state.stored, step.claim);
        return true;
      case 'withdraw':
        return this.writer.withdraw(state, step.claim);
      case 'record': {
        if (state.removals.records.some(({ name }) => name === step.claim.name)) {
          await this.writer.rename(state, step.claim);
          return true;
        }
        const record = await removals.create(step.claim.name, step.spec);
        if (!record) return false;
        state.records = [...state.records, record];
        return this.advance(state, { ...job, record }, attempts);
      }
      case 'report':
        return !(await this.writer.report(state, step.record, job.claim, step.status));
      case 'end':
        await this.writer.end(state, step.record, job.claim, step.status);
        return true;
      case 'reserve': {
        const record = await this.marked(state, job);
        const claim = { ...step.claim, position: record?.position };
        if (record) await quorums.write(state.stored, { claims: [...state.stored.claims, claim] });
        return true;
      }
      case 'move-leader':
      case 'remove': {
        if (await this.awaitsHandover(state.view, step)) return false;
        const gate = (await this.options.snapshots?.check(state, step, this.writer)) ?? 'pass';
        if (gate !== 'pass') return gate === 'observe';
        if (isControlPlane(state.view) && state.view.usesOldAddresses) return (attempts.thorough = true);
        return (
          (step.do === 'move-leader' && (await this.moveLeader(step, attempts))) || this.remove(state, step, attempts)
        );
      }
    }
  }

  private async awaitsHandover(view: View, call: RemovalCall): Promise<boolean> {
    const { ownHost } = this.options;
    if (!ownHost || !isControlPlane(view)) return false;
    await ownHost.follow(view);
    return ownHost.awaitsHandover(view, call);
  }

  /** False when the transfer has been given up. */
  private async moveLeader(
    { record, target: from, via: to }: RemovalCall,
    { leaderMoves }: Attempts,
  ): Promise<boolean> {
    const moves = leaderMoves.get(record.name) ?? 0;
    if (moves >= MAX_LEADER_MOVES) return false;
    leaderMoves.set(record.name, moves + 1);
    await transferLeadership(this.options, from, to);
    return true;
  }

  private async remove(state: ReconcileState<V>, call: RemovalCall, { sent }: Attempts): Promise<boolean> {
    const { membership, clock, nodes, ownHost } = this.options;
    const { record, claim, target, via } = call;
    if (sent.has(record.name)) {
      // A call can commit after it has failed, so only the member list says what happened. The member is still in it.
      const error = sent.get(record.name);
      if (error !== undefined)
        await this.writer.setStatus(state, record, {
          phase: 'Removing',
          code: 'EtcdRefused',
          message: `etcd has not removed the member yet: ${error}. The call will be tried again.`,
        });
      return false;
    }
    const view = isControlPlane(state.view) ? state.view : undefined;
    const node = view && nodes && nodeToReleaseFirst(view, call);
    if (!node && view && (await ownHost?.awaitsApiServer(view, call)))
      return !(await this.writer.report(state, record, claim, stoppingApiServer(call)));
    if (!(await this.writer.commit(state, call))) return true;
    if (node) {
      await nodes.patchMetadata(node, { labels: {}, annotations: {}, finalizer: 'drop' });
      await clock.sleep(CALLER_RETURNS_MS);
      return true;
    }
    if (clock.monotonic() - state.seenAt > FRESH_MS || clock.monotonic() - state.beganAt > MAX_OBSERVATION_MS)
      return true;
    sent.set(record.name, await membership.remove(target.id, via.id).then(() => undefined, describeError));
    return true;
  }
}
