const START = Date.UTC(2030, 0, 1);
const MOST_STEPS = 200_000;

/** Virtual time. One timer fires at a time, and all that it sets off runs before the next. */
export class Scheduler {
  /** Milliseconds since the epoch, with a fraction, so that no two things happen at once. */
  now = START;
  /** The latest first. */
  private readonly timers: { at: number; fire: () => void }[] = [];
  private readonly errors: unknown[] = [];

  after(ms: number, fire: () => void): void {
    const at = this.now + ms;
    this.timers.splice(this.timers.findLastIndex((timer) => timer.at > at) + 1, 0, { at, fire });
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Starts a task later. If it rejects, so does `run`. */
  spawn(ms: number, task: () => unknown): void {
    this.after(ms, () => void (async () => task())().catch((error: unknown) => this.errors.push(error)));
  }

  /** Runs until nothing is left to happen. */
  async run(): Promise<void> {
    for (let steps = 0; steps < MOST_STEPS; steps++) {
      const timer = this.timers.pop();
      if (!timer) return;
      this.now = Math.max(timer.at, this.now + 0.01);
      await Promise.resolve();
      timer.fire();
      // Asked for inside a promise job, a tick comes only once every promise job has run.
      await new Promise((resolve) => process.nextTick(resolve));
      if (this.errors.length > 0) throw this.errors[0];
    }
    throw new Error(`The history was still running after ${MOST_STEPS} steps`);
  }
}
