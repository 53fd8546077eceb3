import type { User } from '../kube/credentials.js';
import { ApiFailure, type Rest } from '../kube/rest.js';
import type { Lab } from '../lab.js';

/** Something outside the cluster that replaces its machines, and remembers each time that it was refused. */
export abstract class Provisioner {
  readonly refusals: string[] = [];
  protected readonly api: Rest;

  constructor(
    readonly lab: Lab,
    user: User,
  ) {
    this.api = lab.apiAs(user);
  }

  /** Repeats a request until it passes. An API server that is changing members fails some, which is no refusal. */
  protected async insist(what: string, request: () => Promise<unknown>): Promise<void> {
    const attempt = async (): Promise<boolean> => {
      try {
        await request();
        return true;
      } catch (error) {
        if (error instanceof ApiFailure && error.reply.message.includes('webhook')) this.refusals.push(error.message);
        throw error;
      }
    };
    await this.lab.site.until(attempt, what);
  }
}
