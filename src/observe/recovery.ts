import type { Settings } from '../config/settings.js';
import { urlFor } from '../core/addresses.js';
import { machinesIn } from '../core/matching.js';
import { detectProfile } from '../core/profiles/detection.js';
import type { RecoveryFacts } from '../core/recovery.js';
import type { ControlPlaneView } from '../core/view.js';
import { certificatesOnHost } from '../etcd/certificate-files.js';
import { localMember } from '../etcd/local-member.js';
import { membersRememberedAt, survivorAt } from '../etcd/survivors.js';
import { ETCD_PORT } from './direct-etcd.js';
import { EtcdOnlyObserver } from './etcd-only.js';

/** All that can be learned with no API server. If the local member is mute, its files and its peer port lead to the others. */
export async function observeForRecovery(
  settings: Settings,
  hostRoot?: string,
): Promise<RecoveryFacts & { isSystemKnown: boolean }> {
  const observer = new EtcdOnlyObserver(settings, hostRoot);
  const { connections, knownSystem } = observer;
  const { probeTimeout } = settings.timing;
  const profile = knownSystem ?? detectProfile([]);
  const local = localMember(profile, hostRoot);
  const common = { local, isSystemKnown: knownSystem !== undefined };
  const onHost = certificatesOnHost([...(local?.certificateFiles ?? []), ...profile.certificateFiles], hostRoot);
  const observe = async (also?: string[]): Promise<ControlPlaneView> => {
    const observed = await observer.observe(also);
    const all = [...(observed.etcd.certificates ?? []), ...onHost];
    const certificates = [...new Map(all.map((each) => [`${each.kind} ${each.holder}`, each])).values()];
    return { ...observed, etcd: { ...observed.etcd, certificates } };
  };
  let view = await observe();
  if (!view.etcd.reachable && view.etcd.noAnswer && local?.peerURL !== undefined) {
    const remembered = await membersRememberedAt(connections, local.peerURL, probeTimeout);
    const urls = [
      ...remembered.flatMap(({ clientURLs }) => clientURLs),
      ...machinesIn(remembered.length > 0 ? [] : local.firstPeers).map((host) => urlFor('https', host, ETCD_PORT)),
    ];
    if (urls.length > 0) view = await observe(urls);
    if (!view.etcd.reachable) return { ...common, view, elsewhere: remembered };
  }
  const others = view.etcd.reachable ? (view.etcd.otherClusters ?? []) : [];
  const elsewhere = await Promise.all(others.map(({ url }) => survivorAt(connections, url, probeTimeout)));
  return { ...common, view, elsewhere };
}
