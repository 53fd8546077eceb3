import { settingsSchema } from '../../src/config/settings.js';
import type { Mode } from '../../src/core/model.js';
import { OVERRIDE_ANNOTATION } from '../../src/core/names.js';
import { History } from '../promises/history.js';
import { type Objects, SimulatedApiServer } from './api-server.js';
import { SimulatedEtcd } from './etcd.js';
import { Random } from './random.js';
import { Scheduler } from './scheduler.js';

/** The guard runs on its default settings. */
export const SETTINGS = settingsSchema.parse({});
export const STATEFUL_SET = { namespace: 'shop', name: 'etcd' };
/** The API server's request timeout. Nothing commits later than this after it was asked for. */
export const LATEST_COMMIT_MS = 60_000;

/** All that exists in one history, apart from the guard. */
export class World {
  readonly scheduler = new Scheduler();
  readonly history = new History(() => this.scheduler.now);
  readonly etcd = new SimulatedEtcd(this.history);
  readonly api = new SimulatedApiServer(
    () => this.scheduler.now,
    (before) => this.recordChanges(before),
  );
  readonly random: Random;
  readonly kind: 'ControlPlane' | 'StatefulSet';
  readonly mode: Mode;
  /** The chance that any one call goes wrong. */
  faultRate = 0;
  /** A restore ends every call that was under way. */
  restores = 0;
  /** A Node or a removal has changed, as a watch would tell. */
  onWatchEvent = (): void => undefined;

  constructor(seed: number) {
    this.random = new Random(seed);
    this.kind = this.random.chance(0.85) ? 'ControlPlane' : 'StatefulSet';
    this.mode = this.random.chance(0.97) ? 'enforce' : 'warn';
    this.history.add({ type: 'configured', intentLifetime: SETTINGS.timing.intentLifetime });
  }

  /** A control plane's API server lives on the etcd that is being guarded. */
  get apiIsUp(): boolean {
    return this.kind === 'StatefulSet' || this.etcd.quorate;
  }

  fault(kind: string, detail?: string): void {
    this.history.add({ type: 'fault', kind, detail });
  }

  private recordChanges(before: Objects): void {
    const { history } = this;
    const after = this.api.objects;
    for (const { name, memberId, intent } of before.quorum?.reservations ?? [])
      if (intent !== 'Evicted' && !after.quorum?.reservations.some((other) => other.name === name))
        history.add({ type: 'kept', member: memberId });
    for (const { name, spec, status } of after.records.filter((record) => !before.records.includes(record)))
      if (status.phase === 'Cancelled')
        history.add({ type: 'cancelled', member: spec.memberId, removal: name, code: status.code ?? '' });
    if (before.nodes !== after.nodes) this.recordOverrides(before, after);
    if (before.nodes !== after.nodes || before.records.length !== after.records.length) this.onWatchEvent();
  }

  private recordOverrides(before: Objects, after: Objects): void {
    for (const { id, host } of this.etcd.members) {
      const [was, is] = [before, after].map(({ nodes }) =>
        nodes.some(({ name, annotations }) => name === host && OVERRIDE_ANNOTATION in annotations),
      );
      if (was !== is) this.history.flag('overridden', id, is!);
    }
  }
}
