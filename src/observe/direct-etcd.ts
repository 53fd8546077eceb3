import type { Settings } from '../config/settings.js';
import { urlFor } from '../core/addresses.js';
import type { EtcdCertificate, EtcdProbe } from '../core/model.js';
import type { Prober } from '../core/ports.js';
import { isEtcdShim, NO_CLIENT_FILES } from '../core/profiles/detection.js';
import { describeError, UsageError } from '../core/runtime.js';
import { probedMembers, type View } from '../core/view.js';
import { certificatesOnHost } from '../etcd/certificate-files.js';
import { CertificateProber } from '../etcd/certificate-prober.js';
import { accessFromFiles, systemOnHost } from '../etcd/client-files.js';
import { Connections, type EtcdAccess } from '../etcd/connections.js';
import { EtcdProber } from '../etcd/probe.js';

export const ETCD_PORT = 2379;
export const LOCAL_ENDPOINT = urlFor('https', '127.0.0.1', ETCD_PORT);
export const NO_STACKED_ETCD: EtcdProbe = { reachable: false, cause: "this cluster's Nodes host no etcd" };

export function unlessShim(etcd: EtcdProbe): Pick<View, 'etcd' | 'topology'> {
  return isEtcdShim(probedMembers(etcd))
    ? { etcd: NO_STACKED_ETCD, topology: 'Absent' }
    : { etcd, topology: 'Stacked' };
}

/** The files that were named, which must be in order now; else a known system's, whenever they turn up on this host. */
function controlPlaneAccess({ etcd }: Settings, connections: Connections, hostRoot?: string): () => EtcdAccess {
  if (etcd.cacert ?? etcd.cert ?? etcd.key) {
    const access = accessFromFiles(etcd);
    try {
      connections.use(access());
    } catch (error) {
      throw new UsageError(describeError(error));
    }
    return access;
  }
  let found: (() => EtcdAccess) | undefined;
  return () => {
    const files = found ? undefined : systemOnHost(hostRoot)?.files;
    if (files) found = accessFromFiles(files);
    if (found || etcd.endpoints.length > 0) return found?.() ?? {};
    throw new Error(`${NO_CLIENT_FILES}; name them with --cacert, --cert and --key`);
  };
}

/** Files that were named may be for any etcd, so the host's own count only without them. */
function hostCertificates({ etcd }: Settings, hostRoot?: string): EtcdCertificate[] {
  if (etcd.cacert ?? etcd.cert ?? etcd.key) return [];
  try {
    return certificatesOnHost(systemOnHost(hostRoot)?.profile.certificateFiles ?? [], hostRoot);
  } catch {
    // The probe itself says that the folder cannot be read.
    return [];
  }
}

export function controlPlaneProber(
  settings: Settings,
  hostRoot?: string,
): { prober: Prober; connections: Connections } {
  const connections = new Connections();
  const access = controlPlaneAccess(settings, connections, hostRoot);
  const members = new EtcdProber(connections, access, settings.timing.probeTimeout);
  return {
    prober: new CertificateProber(members, connections, () => hostCertificates(settings, hostRoot)),
    connections,
  };
}
