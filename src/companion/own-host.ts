import { apiServerToStop, type HostState, hostStateOf, mustHandOver, stayingApiServers } from '../core/departure.js';
import type { RemovalCall } from '../core/removal/records.js';
import type { Clock } from '../core/runtime.js';
import type { ControlPlaneView } from '../core/view.js';
import type { HostApiServers } from '../kube/host-api-servers.js';

export interface OwnHostOptions {
  nodeName: string;
  servers: Pick<HostApiServers, 'prefer' | 'isInUse' | 'hasStopped'>;
  stopDepartingApiServer: boolean;
  clock: Clock;
}

/** Another replica needs a second or two. After this, there is none that works. */
const HANDOVER_MS = 5000;
/** The host's guard Pod and then its kubelet need a few seconds. After this, the removal goes on without them. */
const API_SERVER_STOP_MS = 20_000;
const RETRY_PREFERRED_MS = 30_000;
/** A wait that nobody has asked about for this long has ended, as when its removal was blocked. */
const WAIT_ENDS_MS = 10_000;

/** What a replica does because it runs on a control-plane host: it keeps itself and the removal clear of one that leaves. */
export class OwnHost {
  state?: HostState;
  private steered = { hosts: '', at: -Infinity, done: Promise.resolve() };
  private waits = new Map<string, { since: number; askedAt: number }>();

  constructor(private readonly options: OwnHostOptions) {}

  /** Resolves once this replica uses an API server that stays. */
  follow(view: ControlPlaneView): Promise<void> {
    const { nodeName, servers, clock } = this.options;
    this.state = hostStateOf(view, nodeName);
    const hosts = stayingApiServers(view, nodeName);
    const isDue = clock.monotonic() - this.steered.at > RETRY_PREFERRED_MS;
    if (hosts[0] !== undefined && (hosts.join() !== this.steered.hosts || (isDue && !servers.isInUse(hosts[0])))) {
      const done = this.steered.done.then(() => servers.prefer(hosts));
      this.steered = { hosts: hosts.join(), at: clock.monotonic(), done };
    }
    return this.steered.done;
  }

  awaitsHandover(view: ControlPlaneView, call: RemovalCall): boolean {
    return mustHandOver(view, call, this.options.nodeName) && this.waitedMs(`lease ${call.record.name}`) < HANDOVER_MS;
  }

  async awaitsApiServer(view: ControlPlaneView, call: RemovalCall): Promise<boolean> {
    const host = this.options.stopDepartingApiServer ? apiServerToStop(view, call) : undefined;
    if (host === undefined || this.waitedMs(`stop ${call.record.name}`) >= API_SERVER_STOP_MS) return false;
    return !(await this.options.servers.hasStopped(host));
  }

  private waitedMs(key: string): number {
    const now = this.options.clock.monotonic();
    this.waits = new Map([...this.waits].filter(([, { askedAt }]) => now - askedAt < WAIT_ENDS_MS));
    const { since = now } = this.waits.get(key) ?? {};
    this.waits.set(key, { since, askedAt: now });
    return now - since;
  }
}
