import type { Verdict } from '../../src/core/verdict.js';
import type { Caller } from '../../src/guard/reserve.js';
import { type Mutation, Replica } from './replica.js';
import type { World } from './world.js';

const WEBHOOK_TIMEOUT_MS = 10_000;

export type Judge = (webhook: ReturnType<Replica['webhook']>, caller: Caller) => Promise<Verdict | Verdict[]>;

/** The guard's replicas, the restarts that follow their crashes, and the Service in front of them. */
export class Deployment {
  readonly replicas: Replica[] = [];

  constructor(
    private readonly world: World,
    size: number,
    private readonly mutation?: Mutation,
  ) {
    const { random, scheduler } = world;
    const splitBrain = random.chance(0.5);
    for (let index = 0; index < size; index++) this.start(index, index === 0 || (index === 1 && splitBrain));
    world.onWatchEvent = () => {
      for (const replica of this.replicas)
        if (replica.leads && random.chance(0.4)) scheduler.spawn(random.between(1, 100), () => replica.wake());
    };
  }

  /** Whether the guard allowed the request. Undefined when it gave no answer in time. */
  async review(judge: Judge, { user = 'admin', dryRun = false } = {}): Promise<boolean | undefined> {
    const { random, scheduler, history, mode } = this.world;
    const replica = random.pick(this.replicas);
    if (!replica.link.alive) return undefined;
    const caller = { user, dryRun: dryRun || mode === 'warn', deadline: scheduler.now + WEBHOOK_TIMEOUT_MS - 1000 };
    // The list is the history's own, so a write that comes after the timeout is still seen.
    const changes: string[] = [];
    if (caller.dryRun) history.add({ type: 'looked', what: dryRun ? 'a dry run' : 'warn mode', changes });
    const judged = judge(replica.webhook(changes), caller).then((verdicts) =>
      [verdicts].flat().every(({ outcome }) => outcome !== 'refuse'),
    );
    return Promise.race([judged, scheduler.sleep(WEBHOOK_TIMEOUT_MS).then(() => undefined)]);
  }

  private start(index: number, leads: boolean): void {
    const { random, scheduler } = this.world;
    const restart = (): void =>
      scheduler.spawn(random.pick([500, 5000, 150_000, 700_000]), () => {
        this.start(index, leads);
        return this.replicas[index]!.wake();
      });
    this.replicas[index] = new Replica(this.world, leads, restart, this.mutation);
  }
}
