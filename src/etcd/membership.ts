import type { Membership } from '../core/ports.js';
import type { Connections } from './connections.js';
import type { Endpoint } from './endpoint.js';
import { wireId } from './ids.js';

/** A transfer takes milliseconds, and etcd gives it up after one election timeout. */
const MOVE_TIMEOUT_MS = 2000;
const REMOVE_TIMEOUT_MS = 5000;

/** The only code that changes etcd. Each call is sent once, to the URL at which the last probe found that member. */
export class EtcdMembership implements Membership {
  constructor(private readonly connections: Connections) {}

  async moveLeader(fromId: string, toId: string): Promise<void> {
    await this.endpointOf(fromId).maintenance.moveLeader(
      { targetID: wireId(toId) },
      { deadline: Date.now() + MOVE_TIMEOUT_MS },
    );
  }

  async remove(memberId: string, viaId: string): Promise<void> {
    await this.endpointOf(viaId).cluster.memberRemove(
      { ID: wireId(memberId) },
      { deadline: Date.now() + REMOVE_TIMEOUT_MS },
    );
  }

  private endpointOf(memberId: string): Endpoint {
    const url = this.connections.routes.get(memberId);
    if (url === undefined) throw new Error(`member ${memberId} has not been reached`);
    return this.connections.to(url);
  }
}
