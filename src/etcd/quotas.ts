import type { ProbedMember } from '../core/model.js';
import type { Connections } from './connections.js';

/** A quota changes only with a restart, and the page that has it is 150 KB. */
const REREAD_MS = 10 * 60_000;
const RETRY_MS = 60_000;
const QUOTA = /^etcd_server_quota_backend_bytes (\S+)$/m;

/** Each member's quota, which etcd before 3.6 tells only in its metrics. */
export class Quotas {
  private readonly known = new Map<string, { bytes?: number; dueAt: number }>();

  constructor(
    private readonly connections: Connections,
    private readonly timeoutMs: number,
  ) {}

  /** Writes the quotas into the members' vitals. It waits only for a member that it has never asked. */
  async fillIn(members: ProbedMember[]): Promise<void> {
    for (const id of this.known.keys()) if (!members.some((member) => member.id === id)) this.known.delete(id);
    await Promise.all(
      members.map(async ({ id, vitals }) => {
        const known = this.known.get(id);
        // A member that does not answer may be restarting with another quota.
        if (!vitals) {
          if (known) known.dueAt = 0;
          return;
        }
        if (vitals.quotaBytes !== undefined) return;
        if (!known) await this.read(id);
        else if (performance.now() >= known.dueAt) void this.read(id);
        vitals.quotaBytes = this.known.get(id)?.bytes;
      }),
    );
  }

  private async read(id: string): Promise<void> {
    const entry = { ...this.known.get(id), dueAt: performance.now() + RETRY_MS };
    this.known.set(id, entry);
    const url = this.connections.routes.get(id);
    if (url === undefined) return;
    const page = await this.connections
      .to(url)
      .get('/metrics', this.timeoutMs)
      .catch(() => '');
    const bytes = Number(QUOTA.exec(page)?.[1]);
    if (bytes) Object.assign(entry, { bytes, dueAt: performance.now() + REREAD_MS });
  }
}
