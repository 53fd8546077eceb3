import { type Mutation, Replica } from './replica.js';
import type { Subject, Verdict } from './source.js';
import { SETTINGS, type World } from './world.js';

const WEBHOOK_TIMEOUT_MS = 10_000;
const SKEWS_MS = [-300_000, -120_000, 0, 120_000, 300_000];

/** Undefined when the guard gave no answer in time. */
export function allows(verdicts: Verdict[] | undefined): boolean | undefined {
  return verdicts?.every(({ outcome }) => outcome !== 'refuse');
}

/** The guard's replicas, the restarts that follow their crashes, and the Service in front of them. */
export class Deployment {
  readonly replicas: Replica[] = [];
  /** A clock belongs to the host, so it is as wrong after a restart. */
  private readonly skews: number[];

  constructor(
    private readonly world: World,
    size: number,
    private readonly mutation?: Mutation,
  ) {
    const { random, scheduler } = world;
    const skewed = random.chance(0.25);
    this.skews = Array.from({ length: size }, () => (skewed ? random.pick(SKEWS_MS) : 0));
    // The API server's clock is right, and dates the removal records.
    const clockSpread = Math.max(0, ...this.skews) - Math.min(0, ...this.skews);
    if (clockSpread > 0) world.fault('skewed clock', this.skews.join(' '));
    world.history.add({ type: 'configured', intentLifetime: SETTINGS.timing.intentLifetime, clockSpread });
    const splitBrain = random.chance(0.5);
    for (let index = 0; index < size; index++) this.start(index, index === 0 || (index === 1 && splitBrain));
    world.onWatchEvent = () => {
      for (const replica of this.replicas)
        if (replica.leads && random.chance(0.4)) scheduler.spawn(random.between(1, 100), () => replica.wake());
    };
  }

  /** Undefined when the guard gave no answer in time. */
  async review(subject: Subject, { user = 'admin', dryRun = false } = {}): Promise<Verdict[] | undefined> {
    const { random, scheduler, history, mode } = this.world;
    const replica = random.pick(this.replicas);
    if (!replica.link.alive) return undefined;
    const caller = {
      user: { username: user, groups: [] },
      dryRun: dryRun || mode === 'warn',
      deadline: replica.ports.clock.now() + WEBHOOK_TIMEOUT_MS - 1000,
    };
    // The list is the history's own, so a write that comes after the timeout is still seen.
    const changes: string[] = [];
    if (caller.dryRun) history.add({ type: 'looked', what: dryRun ? 'a dry run' : 'warn mode', changes });
    const judged = replica.webhook(changes).verdictsOn(subject, caller);
    return Promise.race([judged, scheduler.sleep(WEBHOOK_TIMEOUT_MS).then(() => undefined)]);
  }

  /** A new process of the CLI, which remembers nothing. */
  cli(): Replica {
    return new Replica(this.world, false, () => undefined, this.mutation);
  }

  /** One pass of the first replica, as the leader. */
  reconcile(): Promise<void> {
    const leader = this.replicas[0]!;
    leader.leads = true;
    return leader.wake();
  }

  private start(index: number, leads: boolean): void {
    const { random, scheduler } = this.world;
    const restart = (): void =>
      scheduler.spawn(random.pick([500, 5000, 150_000, 700_000]), () => {
        this.start(index, leads);
        return this.replicas[index]!.wake();
      });
    this.replicas[index] = new Replica(this.world, leads, restart, this.mutation, this.skews[index]);
  }
}
