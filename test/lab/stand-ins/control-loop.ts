import { setTimeout as pause } from 'node:timers/promises';
import type { Rest } from '../kube/rest.js';
import type { Site } from '../site.js';

const INTERVAL_MS = 150;

/** Repeats a pass until the lab stops. As in a real controller, a pass that fails is simply tried again. */
export class ControlLoop {
  lastError?: Error;
  /** Passes that ran to their end. After two more, the loop has seen all that was true before. */
  passes = 0;
  private stopped = false;

  constructor(
    private readonly site: Site,
    private readonly pass: () => Promise<void>,
  ) {
    site.onClose(() => this.stop());
    void this.run();
  }

  stop(): void {
    this.stopped = true;
  }

  /** Waits until the loop has had its chance to act, so that a test can tell "will not" from "has not yet". */
  async settle(): Promise<void> {
    const enough = this.passes + 2;
    await this.site.until(() => {
      if (this.passes < enough && this.lastError) throw this.lastError;
      return this.passes >= enough;
    }, 'a stand-in to finish a pass');
  }

  private async run(): Promise<void> {
    while (!this.stopped) {
      try {
        await this.pass();
        this.passes++;
      } catch (error) {
        this.lastError = error as Error;
      }
      await pause(INTERVAL_MS);
    }
  }
}

export const isTerminating = (object: any): boolean => object.metadata.deletionTimestamp !== undefined;
export const finalizersOf = (object: any): string[] => object.metadata.finalizers ?? [];

/** Fails on a conflict, so that it never brings back a finalizer that someone else has dropped. */
export async function setFinalizers(api: Rest, path: string, object: any, finalizers: string[]): Promise<void> {
  await api.patch(path, { metadata: { resourceVersion: object.metadata.resourceVersion, finalizers } });
}

export async function dropFinalizers(api: Rest, path: string, object: any, dropped: string[]): Promise<void> {
  const kept = finalizersOf(object).filter((finalizer) => !dropped.includes(finalizer));
  if (kept.length < finalizersOf(object).length) await setFinalizers(api, path, object, kept);
}
