import { urlFor } from '../core/addresses.js';
import { memberlessNodes } from '../core/findings/nodes.js';
import { nameEvidence } from '../core/matching.js';
import type { EtcdProbe, KnownSnapshots, NodeFacts, ProbedMember } from '../core/model.js';
import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import { hasRoleLabel, looksLikeEtcdHost, primaryAddress } from '../core/nodes.js';
import type { NodeSource, QuorumContent } from '../core/ports.js';
import { electionMsOf, detectProfile } from '../core/profiles/detection.js';
import type { Profile } from '../core/profiles/profile.js';
import { withSaved } from '../core/snapshots.js';
import { controlPlaneView } from '../core/view-builder.js';
import type { ControlPlaneView } from '../core/view.js';
import { ETCD_PORT, LOCAL_ENDPOINT, NO_STACKED_ETCD, unlessShim } from './direct-etcd.js';
import { ExternalEtcd, type ExternalEtcdOptions } from './external-etcd.js';
import { HealthTracker } from './health-tracker.js';
import { NodeReader } from './nodes.js';
import { type ObserveOptions, type Observer, type PendingQuorum, storedFacts } from './observer.js';

export interface ControlPlaneOptions extends ExternalEtcdOptions {
  nodes: NodeSource;
  system: string;
  /** Empty: this host's own member, and the Nodes that have a role. */
  endpoints: string[];
  /** Never probe, and say so. */
  unguarded?: boolean;
  probeIntervalMs?: number;
  readBackups?: (profile: Profile) => Promise<KnownSnapshots>;
}

const NOT_GUARDED: EtcdProbe = { reachable: false, cause: "the control plane's etcd is not guarded" };

function urlsOfNodes(nodes: NodeFacts[]): string[] {
  return nodes.flatMap(primaryAddress).map((host) => urlFor('https', host, ETCD_PORT));
}

export class ControlPlaneObserver implements Observer<ControlPlaneView> {
  readonly quorum = CONTROL_PLANE_QUORUM;
  last?: ControlPlaneView;
  private readonly tracker: HealthTracker;
  private readonly external: ExternalEtcd;

  constructor(private readonly options: ControlPlaneOptions) {
    this.tracker = new HealthTracker(options.prober, options.clock, () => options.probeIntervalMs ?? 0);
    this.external = new ExternalEtcd(options);
  }

  get unguarded(): boolean {
    return this.options.unguarded ?? false;
  }

  get knownMembers(): ProbedMember[] {
    return this.tracker.members;
  }

  /** False for an ordinary worker, about which nothing needs to be read. */
  couldHostMember(node: NodeFacts): boolean {
    return looksLikeEtcdHost(node) || this.knownMembers.some(({ name }) => nameEvidence(name, node.name) !== undefined);
  }

  /** The system, going by this Node too, which may be newer than the last view. */
  profileWith(node: NodeFacts): Profile {
    return detectProfile([node, ...(this.last?.hosts ?? [])], this.options.system, this.knownMembers);
  }

  /** The Node of this UID and version, from the last view or else a live read. Undefined once it has changed again. */
  async storedVersionOf({ name, uid, resourceVersion }: NodeFacts): Promise<NodeFacts | undefined> {
    const isIt = (node: NodeFacts): boolean => node.uid === uid && node.resourceVersion === resourceVersion;
    return (
      this.last?.hosts.find(isIt) ??
      (await NodeReader.live(this.options.nodes, undefined, { nodeName: name }).relevantTo(this.knownMembers)).find(
        isIt,
      )
    );
  }

  observeLive(stored: QuorumContent | undefined, options: ObserveOptions = {}): Promise<ControlPlaneView> {
    return this.observe(NodeReader.live(this.options.nodes, stored, options), stored, options);
  }

  observeCached(stored: PendingQuorum, options: ObserveOptions = {}): Promise<ControlPlaneView> {
    return this.observe(new NodeReader(this.options.nodes), stored, options);
  }

  /** etcd alone, for when the API server may not answer. */
  probeEtcd(): Promise<EtcdProbe> {
    return this.tracker.probe(this.seeds(this.last?.hosts ?? []), 0);
  }

  async observeEtcdAlone(): Promise<ControlPlaneView | undefined> {
    const { last } = this;
    const now = this.options.clock.now();
    if (last?.topology !== 'Stacked') return undefined;
    const { quorum, hosts, profile, claims, externalEndpoints, snapshots } = last;
    const known = { quorum, hosts, profile, claims, externalEndpoints, snapshots };
    return controlPlaneView({ ...known, now, ...unlessShim(await this.probeEtcd()) }, this.tracker.past(undefined));
  }

  private async observe(nodes: NodeReader, pending: PendingQuorum, limits: ObserveOptions): Promise<ControlPlaneView> {
    const { clock, system } = this.options;
    const now = clock.now();
    const known = this.knownMembers;
    let hosts = await nodes.relevantTo(known);
    const backups = await this.options.readBackups?.(detectProfile(hosts, system, known));
    const { etcd, topology, externalEndpoints } = await this.probe(
      hosts,
      known.length > 0 ? undefined : await pending,
      limits,
    );
    const members = etcd.reachable ? etcd.members : known;
    if (members.some(({ name }) => !known.some((other) => other.name === name)))
      hosts = await nodes.relevantTo(members);
    const stored = await pending;
    const profile = detectProfile(hosts, system, members);
    const facts = {
      quorum: this.quorum,
      now,
      etcd,
      hosts,
      apiServerAnswered: true,
      ...storedFacts(stored),
      profile,
      topology,
      externalEndpoints,
      snapshots: withSaved(backups, stored?.savedSnapshot, etcd),
    };
    const view = await nodes.view(facts, this.tracker.past(stored));
    this.tracker.record(view, view.lastHostedAt);
    if (now >= (this.last?.now ?? 0)) this.last = view;
    return view;
  }

  private async probe(
    hosts: NodeFacts[],
    stored: QuorumContent | undefined,
    { until = Infinity, signal }: ObserveOptions,
  ): Promise<Pick<ControlPlaneView, 'etcd' | 'topology' | 'externalEndpoints'>> {
    const { clock, system, unguarded } = this.options;
    const profile = detectProfile(hosts, system, this.knownMembers);
    const externalEndpoints = await this.external.endpoints(profile);
    const topology = profile.topology({ nodes: hosts, externalEndpoints });
    if (unguarded && topology === 'Stacked') return { etcd: NOT_GUARDED, topology: 'Unguarded', externalEndpoints };
    const own = this.seeds(hosts, externalEndpoints);
    const isStacked =
      topology === 'Stacked' ||
      (topology === 'External' && !unguarded && (await this.external.hasMemberOn(hosts, profile, own)));
    if (!isStacked) return { etcd: NO_STACKED_ETCD, topology, externalEndpoints };
    const published = stored?.report?.members.flatMap(({ clientURLs }) => clientURLs) ?? [];
    const deadline = Math.min(until, clock.now() + electionMsOf(profile, externalEndpoints));
    const etcd = await this.tracker.probe([...own, ...published], deadline, this.memberlessUrls(), signal);
    return { ...unlessShim(etcd), externalEndpoints };
  }

  /** An etcd host with no member may run a cluster of its own. Given endpoints, we dial no address that a Node claims. */
  private memberlessUrls(): string[] {
    const { last, options } = this;
    if (last?.etcd.reachable && last.etcd.otherClusters) return last.etcd.otherClusters.map(({ url }) => url);
    const nodes = last ? memberlessNodes(last) : [];
    return nodes.length > 0 && options.endpoints.length > 0 ? options.endpoints : urlsOfNodes(nodes);
  }

  /** Never the local member alone: it may be the one that is down. */
  private seeds(hosts: NodeFacts[], external: string[] = []): string[] {
    if (this.options.endpoints.length > 0) return this.options.endpoints;
    if (external.length > 0) return external;
    // Once members are known, their own URLs lead to the rest. A Node's other addresses may be firewalled, and slow to fail.
    return [LOCAL_ENDPOINT, ...urlsOfNodes(this.last?.etcd.reachable ? [] : hosts.filter(hasRoleLabel))];
  }
}
