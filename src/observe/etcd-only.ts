import type { Settings } from '../config/settings.js';
import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import { detectProfile, PROFILES } from '../core/profiles/detection.js';
import type { Profile } from '../core/profiles/profile.js';
import { controlPlaneView } from '../core/view-builder.js';
import type { ControlPlaneView } from '../core/view.js';
import { systemOnHost } from '../etcd/client-files.js';
import type { Connections } from '../etcd/connections.js';
import { systemClock } from '../runtime/clock.js';
import { clientFilesOf } from './access.js';
import { controlPlaneProber, LOCAL_ENDPOINT, unlessShim } from './direct-etcd.js';
import { HealthTracker } from './health-tracker.js';

/** Observes the control plane's etcd with no API server, as when quorum is lost. */
export class EtcdOnlyObserver {
  /** Undefined where only a guess is possible. */
  readonly knownSystem?: Profile;
  readonly connections: Connections;
  private readonly tracker: HealthTracker;

  constructor(
    private readonly settings: Settings,
    hostRoot?: string,
  ) {
    const { system, etcd } = settings;
    const { prober, connections } = controlPlaneProber(settings, hostRoot);
    this.connections = connections;
    this.tracker = new HealthTracker(prober, systemClock);
    // With no Nodes to go by, the place of the client files tells which system this is.
    if (system !== 'auto') this.knownSystem = detectProfile([], system);
    else if (etcd.cacert === undefined) this.knownSystem = systemOnHost(hostRoot)?.profile;
    else this.knownSystem = PROFILES.findLast(({ clientFiles }) => etcd.cacert?.endsWith(clientFiles.cacert));
  }

  /** `also` are more endpoints to try. */
  async observe(also: string[] = []): Promise<ControlPlaneView> {
    const { endpoints } = this.settings.etcd;
    const now = systemClock.now();
    const profile = this.knownSystem ?? detectProfile([]);
    const probe = await this.tracker.probe(
      [...(endpoints.length > 0 ? endpoints : [LOCAL_ENDPOINT]), ...also],
      now + profile.electionMs,
    );
    const facts = { quorum: CONTROL_PLANE_QUORUM, now, profile, hosts: [], hostsUnknown: true, claims: [] };
    const view = controlPlaneView({ ...facts, ...unlessShim(probe) }, this.tracker.past(undefined));
    this.tracker.record(view);
    return { ...view, clientFiles: clientFilesOf(this.settings) };
  }
}
