import { setTimeout as sleep } from 'node:timers/promises';
import { hostOfUrl, isIpAddress, urlFor } from '../core/addresses.js';
import { expiredCertificates, isRunningOut } from '../core/certificates.js';
import type { EtcdCertificate, EtcdProbe, ProbedMember } from '../core/model.js';
import type { Prober } from '../core/ports.js';
import { describeExpired } from '../core/wording/certificates.js';
import type { Connections } from './connections.js';

const PEER_PORT = 2380;
const REREAD_MS = 10 * 60_000;
/** After a failure, and while a renewal is due. */
const RETRY_MS = 30_000;
const HANDSHAKE_MS = 5000;
/** A firewall may drop what goes to a peer port, and no answer may be held up by that for long. */
const WAIT_MS = 1000;

interface Port extends Omit<EtcdCertificate, 'notAfter'> {
  url: string;
  /** Its member has not answered, so it may well be frozen. */
  isMute?: boolean;
}

/**
 * Adds to each probe when the certificates end: our own, and those that the members present on both ports. Those take
 * handshakes of their own. A connection that is open outlives its certificate, and etcd shows a renewed one only to
 * the next.
 */
export class CertificateProber implements Prober {
  /** By URL. */
  private readonly seen = new Map<string, { notAfter?: number; dueAt: number }>();
  private isFirst = true;

  /** `onHost` gives the other certificates of the host that this runs on. */
  constructor(
    private readonly prober: Prober,
    private readonly connections: Connections,
    private readonly onHost: () => EtcdCertificate[] = () => [],
  ) {}

  async probe(seeds: string[], always: string[] = []): Promise<EtcdProbe> {
    const probe = await this.prober.probe(seeds, always);
    const all = probe.reachable
      ? probe.members.flatMap((member) => this.portsOf(this.connections.located(member)))
      : seeds.flatMap((seed) => this.portsAt(seed, probe.noAnswer));
    const ports = all.filter(({ url }) => url.startsWith('https:') && URL.canParse(url));
    await this.refresh(ports, probe.reachable && probe.quorate);
    const presented = ports.flatMap(({ kind, holder, url }) => {
      const notAfter = this.seen.get(url)?.notAfter;
      return notAfter === undefined ? [] : { kind, holder, notAfter: new Date(notAfter).toISOString() };
    });
    const certificates = [...presented, ...this.connections.certificates, ...this.onHost()];
    return certificates.length === 0 ? probe : withExpiryAsCause({ ...probe, certificates });
  }

  /** The peer port is tried at the address where the member has answered, since its peer URL's name may not resolve here. */
  private portsOf({ id, name, clientURLs, peerURLs: [peerURL = ''], contact }: ProbedMember): Port[] {
    const route = this.connections.routes.get(id);
    const peer = URL.canParse(peerURL) ? new URL(peerURL) : undefined;
    if (peer && route !== undefined && !isIpAddress(peer.hostname)) peer.hostname = new URL(route).hostname;
    const about = { holder: name || id, isMute: contact === 'none' };
    return [
      { ...about, kind: 'server', url: route ?? clientURLs[0] ?? '' },
      { ...about, kind: 'peer', url: peer?.origin ?? '' },
    ];
  }

  /** A member that has restarted without quorum makes no handshake on its client port, but does on its peer port. */
  private portsAt(seed: string, noAnswer = false): Port[] {
    const url = this.connections.normalise(seed) ?? '';
    const holder = hostOfUrl(url);
    if (holder === undefined || !url.startsWith('https:')) return [];
    return [
      noAnswer ? { kind: 'peer', holder, url: urlFor('https', holder, PEER_PORT) } : { kind: 'server', holder, url },
    ];
  }

  /** In the background. Only a command's one probe, and a search for why quorum is lost, wait for a first answer. */
  private async refresh(ports: Port[], quorate: boolean): Promise<void> {
    const now = performance.now();
    for (const [url, { dueAt }] of this.seen) if (now > dueAt + REREAD_MS) this.seen.delete(url);
    const awaited: Promise<void>[] = [];
    for (const { url, isMute } of ports) {
      const known = this.seen.get(url);
      if (known && now < known.dueAt) continue;
      const reading = this.read(url);
      if (!known && (!quorate || (this.isFirst && !isMute))) awaited.push(reading);
    }
    this.isFirst = false;
    if (awaited.length === 0) return;
    // The handshakes do not keep a process alive, so this timer must.
    const waited = new AbortController();
    await Promise.race([Promise.all(awaited), sleep(WAIT_MS, undefined, { signal: waited.signal })]);
    waited.abort();
  }

  private async read(url: string): Promise<void> {
    const entry = { ...this.seen.get(url), dueAt: performance.now() + RETRY_MS };
    this.seen.set(url, entry);
    entry.notAfter = await this.connections
      .to(url)
      .certificateEnd(HANDSHAKE_MS)
      .catch(() => undefined);
    if (entry.notAfter !== undefined && !isRunningOut(entry.notAfter, Date.now()))
      entry.dueAt = performance.now() + REREAD_MS;
  }
}

/** Every answer that says why etcd cannot be read then names the expiry. */
function withExpiryAsCause(probe: EtcdProbe): EtcdProbe {
  const expired = expiredCertificates(probe, Date.now());
  return probe.reachable || expired.length === 0
    ? probe
    : { ...probe, cause: `${describeExpired(expired.slice(0, 1))}; ${probe.cause}` };
}
