import { History } from '../promises/history.js';
import { type Objects, SimulatedApiServer } from './api-server.js';
import { Distribution } from './distribution.js';
import { SimulatedEtcd, type Member } from './etcd.js';
import { Random } from './random.js';
import { Scheduler } from './scheduler.js';
import { type Host, LOCK_ANNOTATION, type Mode, OVERRIDE_ANNOTATION, settingsSchema } from './source.js';
import { type System, SYSTEMS } from './systems.js';

export const SETTINGS = settingsSchema.parse({});
export const BANNED_USER = 'intern';
const RULES = [{ name: 'no-interns', expression: `user.username != '${BANNED_USER}'` }];
/** A third of the histories have one of these. The others run on the defaults. */
const POLICIES = [
  { refuseUnsafeCordon: true },
  { refuseUnsafeCordon: true, minVoters: 3, rules: RULES },
  { minVoters: 4, minHealthyFor: '10s' },
  { rules: RULES },
].map((policy) => settingsSchema.parse({ policy }).policy);
export const GUARD_NAMESPACE = 'etcd-guard';
export const STATEFUL_SET = { namespace: 'shop', name: 'etcd' };
/** The API server's request timeout. Nothing commits later than this after it was asked for. */
export const LATEST_COMMIT_MS = 60_000;
const SYSTEM_MIX = Object.entries({ kubeadm: 9, k3s: 3, rke2: 3, 'cluster-api': 2, statefulset: 3 }).flatMap(
  ([name, weight]) => Array<System>(weight).fill(SYSTEMS[name as System['name']]),
);

/** All that exists in one history, apart from the guard. */
export class World {
  /** When each Node went that had the override, by its UID. A watch that was open then has seen it. */
  readonly wentWithOverride = new Map<string, number>();
  readonly scheduler = new Scheduler();
  readonly history = new History(() => this.scheduler.now);
  readonly etcd = new SimulatedEtcd(this.history);
  readonly api = new SimulatedApiServer(
    () => this.scheduler.now,
    (before) => this.recordChanges(before),
  );
  readonly random: Random;
  readonly system: System;
  readonly distribution?: Distribution;
  readonly kind: 'ControlPlane' | 'StatefulSet';
  readonly mode: Mode;
  readonly policy: typeof SETTINGS.policy;
  hasGates = false;
  /** The scripts that have drained a host, or still wait to. */
  readonly drains: { host: string; waits: boolean }[] = [];
  /** The chance that any one call goes wrong. */
  faultRate = 0;
  /** The faults are over. */
  calm = false;
  /** A restore ends every call that was under way. */
  restores = 0;
  /** A Node or a removal has changed, as a watch would tell. */
  onWatchEvent = (): void => undefined;

  constructor(seed: number, fixed: { system?: System['name']; mode?: Mode; policy?: number; plain?: boolean } = {}) {
    this.random = new Random(seed);
    this.system = fixed.system ? SYSTEMS[fixed.system] : this.random.pick(SYSTEM_MIX);
    this.kind = this.system.name === 'statefulset' ? 'StatefulSet' : 'ControlPlane';
    this.mode = fixed.mode ?? (this.random.chance(0.97) ? 'enforce' : 'warn');
    const hasPolicy = fixed.system === undefined && !fixed.plain && this.random.chance(1 / 3);
    this.policy = POLICIES[fixed.policy ?? -1] ?? (hasPolicy ? this.random.pick(POLICIES) : SETTINGS.policy);
    if (this.system.prefix) this.distribution = new Distribution(this, this.system.prefix);
    this.history.add({ type: 'began', system: this.system.name });
    const { minVoters = 0, rules } = this.policy;
    if (this.policy !== SETTINGS.policy)
      this.history.add({ type: 'policy', minVoters, banned: rules.covers('remove') ? BANNED_USER : undefined });
  }

  /** A control plane's API server lives on the etcd that is being guarded. */
  get apiIsUp(): boolean {
    return this.kind === 'StatefulSet' || this.etcd.quorate;
  }

  /** A host has been renamed, or has taken another's address. Only an operator can say which member it has. */
  get isConfused(): boolean {
    return this.history.all('fault').some(({ kind }) => /renam|address/.test(kind));
  }

  wasQuorateThroughout(from: number, to: number): boolean {
    const { members } = this.etcd;
    return 2 * members.filter(({ id }) => !this.history.mayBeDead(id, from, to)).length > members.length;
  }

  fault(kind: string, detail?: string): void {
    this.history.add({ type: 'fault', kind, detail });
  }

  /** Remembers each member that runs while its Node or Pod says otherwise. */
  noteFailedHosts(objects = this.api.objects): void {
    const hosts: Host[] = this.kind === 'StatefulSet' ? objects.pods : objects.nodes;
    for (const member of this.etcd.members) {
      if (member.outlivedHost) continue;
      const host = hosts.find(({ name }) => name === member.host);
      member.outlivedHost = member.up && (host ? !host.ready : member.registered);
    }
  }

  private recordChanges(before: Objects): void {
    const { history } = this;
    const after = this.api.objects;
    if (this.kind === 'ControlPlane') this.etcd.write();
    for (const { name, memberId, intent } of before.quorum?.claims ?? [])
      if (
        !['Evicted', 'ScaleDown', 'Lock', 'Drain', 'Cordon'].includes(intent) &&
        !after.quorum?.claims.some((other) => other.name === name)
      )
        history.add({ type: 'kept', member: memberId });
    for (const { name, spec, status } of after.records.filter((record) => !before.records.includes(record)))
      if (status.phase === 'Cancelled')
        history.add({
          type: 'cancelled',
          member: spec.memberId,
          removal: name,
          code: status.code ?? '',
          intent: spec.intent,
        });
    if (before.nodes !== after.nodes || before.pods !== after.pods) this.noteFailedHosts();
    if (before.nodes !== after.nodes) {
      this.recordOverrides(before, after);
      this.recordReleases(before);
      this.distribution?.notice();
    }
    if (before.nodes !== after.nodes || before.records.length !== after.records.length) this.onWatchEvent();
  }

  private recordReleases(before: Objects): void {
    for (const { name: host, uid, cordoned, annotations } of before.nodes) {
      const node = this.api.objects.nodes.find((other) => other.uid === uid);
      if (!node && OVERRIDE_ANNOTATION in annotations) this.wentWithOverride.set(uid, this.scheduler.now);
      for (const operation of cordoned && !node?.cordoned ? (['cordon', 'drain'] as const) : [])
        this.history.add({ type: 'released', operation, host });
      if (LOCK_ANNOTATION in annotations && node?.annotations[LOCK_ANNOTATION] !== annotations[LOCK_ANNOTATION])
        this.history.add({ type: 'released', operation: 'lock', host });
    }
  }

  private recordOverrides(before: Objects, after: Objects): void {
    // A machine that was renamed, and then rebuilt at another address, has nothing left in common with its old member.
    const isOverridden = ({ nodes }: Objects, { host, name, address }: Member): boolean =>
      nodes.some(
        (node) =>
          node.name === host &&
          OVERRIDE_ANNOTATION in node.annotations &&
          (name === host + this.system.nameSuffix || node.addresses.includes(address)),
      );
    for (const member of this.etcd.members) {
      const is = isOverridden(after, member);
      if (is === isOverridden(before, member)) continue;
      this.history.flag('overridden', member.id, is);
      const wasTerminating = before.nodes.some(({ name, deletedAt }) => name === member.host && deletedAt);
      if (wasTerminating && !this.api.node(member.host)) this.history.add({ type: 'vanished', member: member.id });
    }
  }
}
