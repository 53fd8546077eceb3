import { formatDuration } from '../core/duration.js';
import { type HoldRequest, lockOn } from '../core/holds.js';
import { membersOn } from '../core/members.js';
import type { Member, Mode, NodeFacts } from '../core/model.js';
import { LOCK_ANNOTATION } from '../core/names.js';
import { applyPolicy, type Policy } from '../core/policy.js';
import type { QuorumStore, ReadNode } from '../core/ports.js';
import { decideStop } from '../core/rules/node-removal.js';
import { decideNodeOutage, membersOnNode } from '../core/rules/pod-disruption.js';
import { type Clock, describeError } from '../core/runtime.js';
import { allow, type Question, refuse, type Verdict, warn } from '../core/verdict.js';
import { withNode } from '../core/view-builder.js';
import { type ControlPlaneView, isControlPlane, type StatefulSetView, type View } from '../core/view.js';
import type { Observer } from '../observe/observer.js';
import { admit, type Caller, holding, userOf } from './reserve.js';

export interface LockAdmissionOptions {
  plane: Observer<ControlPlaneView>;
  sets: Observer<StatefulSetView>[];
  store: QuorumStore;
  clock: Clock;
  policy: Policy;
  mode: Mode;
  readNode: ReadNode;
}

/** One etcd's part in a lock. */
interface Part {
  admit(caller: Caller): Promise<Verdict>;
}

const isRefusal = ({ outcome }: Verdict): boolean => outcome === 'refuse';

/** Judges a change of a Node's lock annotation. It never rejects: a fault becomes a refusal. */
export class LockAdmission {
  constructor(private readonly options: LockAdmissionOptions) {}

  /** An unlock needs nothing here. The leader ends a lock once the Node no longer shows it, which no review can fake. */
  async update(before: NodeFacts, after: NodeFacts, caller: Caller): Promise<Verdict[]> {
    const asked: Question = { operation: 'stop', host: after };
    if (before.annotations[LOCK_ANNOTATION] === after.annotations[LOCK_ANNOTATION]) return [];
    if (!(LOCK_ANNOTATION in after.annotations)) return [allow('Unlocked', asked)];
    return this.lock(before, after, caller).catch((error: unknown) => [
      refuse('CannotReserve', { ...asked, detail: describeError(error) }),
    ]);
  }

  private async lock(before: NodeFacts, after: NodeFacts, caller: Caller): Promise<Verdict[]> {
    if (this.options.mode === 'warn') throw new Error('it is in warn mode, which reserves nothing');
    const lock = lockOn(after);
    const node = await this.options.readNode(before.name);
    if (node?.uid !== before.uid) throw new Error('the Node in the request does not exist');
    if (!lock || lock.id === lockOn(node)?.id) throw new Error(`only etcd-guard lock may set ${LOCK_ANNOTATION}`);
    // Where the Node has changed since, the update cannot commit, and the API server sends it again.
    const request = { kind: 'lock', id: lock.id, ttlSeconds: lock.ttlSeconds, node, user: caller.user } as const;
    const verdicts = await this.holdAll(request, {
      ...caller,
      dryRun: caller.dryRun || node.resourceVersion !== before.resourceVersion,
    });
    if (verdicts.some(isRefusal)) return verdicts.filter(isRefusal);
    const reason = lock.reason === '' ? '' : ` (${JSON.stringify(lock.reason.slice(0, 200))})`;
    const old = verdicts.flatMap(({ view }) => view?.holds ?? []).find(({ id }) => id === lockOn(node)?.id);
    const replaces = old && old.user !== caller.user ? `, in place of the lock of ${old.user}` : '';
    const detail = `for ${formatDuration(1000 * lock.ttlSeconds)}${reason}${replaces}`;
    const locked = warn('Locked', {
      ...verdicts[0],
      operation: 'stop',
      host: node,
      detail,
      objections: undefined,
      reserve: false,
    });
    return [locked, ...verdicts.map((verdict) => ({ ...verdict, reserve: false }))];
  }

  /** In every etcd or in none. All locks go through them in the same order, so two cannot each take a half. */
  private async holdAll(request: HoldRequest, caller: Caller): Promise<Verdict[]> {
    const parts = this.partsOf(request);
    const trial = await Promise.all(parts.map((part) => part.admit({ ...caller, dryRun: true })));
    if (caller.dryRun || trial.some(isRefusal)) return trial;
    // The trial had the Nodes from the watch. That this one hosts no control-plane member takes a live read.
    const concerned = parts.filter((_, index) => index === 0 || trial[index]?.reserve);
    const verdicts: Verdict[] = [];
    try {
      for (const part of concerned) if (!verdicts.some(isRefusal)) verdicts.push(await part.admit(caller));
    } finally {
      if (verdicts.length < concerned.length || verdicts.some(isRefusal))
        await Promise.allSettled(verdicts.flatMap(({ view }) => (view ? this.release(view, request) : [])));
    }
    return verdicts;
  }

  /** The control plane's comes first. */
  private partsOf(request: HoldRequest): Part[] {
    const { plane, sets, store, clock, policy } = this.options;
    const { node } = request;
    const part = <V extends View>(
      observer: Observer<V>,
      membersOf: (view: V) => Member[],
      judge: (view: V) => Verdict | undefined,
    ): Part => ({
      admit: (caller) => {
        const decide = (view: V): Verdict => {
          const verdict = applyPolicy(
            judge(view) ?? allow('NotAMember', { operation: 'stop', host: node }),
            policy,
            userOf(caller),
          );
          return { ...verdict, reserve: !isRefusal(verdict) && membersOf(view).length > 0 };
        };
        const withSubject = (view: V): V => (isControlPlane(view) ? (withNode(view, node) as View as V) : view);
        return admit(
          store,
          clock,
          { observer, nodeName: node.name, withSubject, decide, reserve: holding(request, membersOf) },
          caller,
        );
      },
    });
    return [
      part(
        plane,
        (view) => membersOn(view.members, node),
        (view) => decideStop(view, node),
      ),
      ...sets.map((set) =>
        part(
          set,
          (view) => membersOnNode(view, node),
          (view) => decideNodeOutage(view, node, 'stop'),
        ),
      ),
    ];
  }

  /**
   * Gives back what was held on this view, and nothing else: the API server may have sent the same lock again, to a
   * replica that granted it. One try. What it leaves is for an update that never commits, and lapses.
   */
  private async release({ quorum, now }: View, { id, node }: HoldRequest): Promise<void> {
    const stored = await this.options.store.read(quorum);
    const holds = stored?.holds?.filter(
      (hold) => hold.id !== id || hold.reservedAt !== now || hold.node.resourceVersion !== node.resourceVersion,
    );
    if (stored && holds?.length !== stored.holds?.length) await this.options.store.write(stored, { holds });
  }
}
