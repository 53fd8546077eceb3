import type { RemovalRecord } from '../core/model.js';
import { isControlPlane, type View } from '../core/view.js';
import { HostApiServers } from '../kube/host-api-servers.js';
import type { ControlPlaneObserver } from '../observe/control-plane.js';
import { systemClock } from '../runtime/clock.js';
import { ApiServerStopper } from './api-server-stopper.js';
import { OwnHost } from './own-host.js';
import type { CompanionParts } from './reconcile-options.js';

/** Where a replica runs, if that is a control-plane host. */
export interface Placement {
  nodeName?: string;
  hostRoot?: string;
}

export interface HostDuties {
  ownHost?: OwnHost;
  follow(view: View, records: RemovalRecord[]): void;
  run(signal: AbortSignal): Promise<void>;
}

/** Wires up what a replica does for its own host. Elsewhere, that is nothing. */
export function hostDuties(
  observer: ControlPlaneObserver,
  { cluster, settings, log }: CompanionParts,
  { nodeName, hostRoot = '' }: Placement,
): HostDuties {
  const { stopDepartingApiServer } = settings;
  if (!nodeName) {
    if (stopDepartingApiServer)
      log.warn({ code: 'NoOwnHost' }, 'stopDepartingApiServer has no effect without --node-name');
    return { follow: () => undefined, run: () => Promise.resolve() };
  }
  const servers = new HostApiServers(cluster.api);
  const clock = systemClock;
  const ownHost = new OwnHost({ nodeName, servers, stopDepartingApiServer, clock });
  const isAnyReady = async (hosts: string[]): Promise<boolean> => (await servers.firstReady(hosts)) !== undefined;
  const stopper = new ApiServerStopper({
    nodeName,
    hostRoot,
    isAnyReady,
    probeEtcd: () => observer.probeEtcd(),
    clock,
    log,
  });
  return {
    ownHost,
    follow: (view, records) => {
      if (!isControlPlane(view)) return;
      void ownHost.follow(view);
      stopper.follow(view, records);
    },
    run: (signal) => (stopDepartingApiServer ? stopper.run(signal) : Promise.resolve()),
  };
}
