import { hasAddress, nameEvidence } from '../core/matching.js';
import type { NodeFacts, Taint } from '../core/model.js';
import { FINALIZER, GROUP, LOCK_ANNOTATION, OVERRIDE_ANNOTATION, ZONE_LABEL } from '../core/names.js';
import type { NodePatch } from '../core/node-patch.js';
import { looksLikeEtcdHost } from '../core/nodes.js';
import type { NodeSource } from '../core/ports.js';
import { commits, unlessMissing } from './api-error.js';
import { type KubeApi, MERGE_PATCH, STRATEGIC_PATCH } from './api.js';
import { listOf, type Metadata, nodeSchema, parseObject } from './objects.js';
import { METADATA_LIST, watchMetadata, type WatchOptions } from './watch.js';

const PAGE_SIZE = 250;
/** A full list is used again for longer the more it costs, so that the load is the same in a cluster of any size. */
const ADDRESS_LIST_MS_PER_NODE = 60;
const MIN_ADDRESS_LIST_MS = 30_000;
const MAX_REMEMBERED = 100;
/** Behind NAT every Node may have the same address. */
const MAX_LOOK_ALIKES = 20;

export async function readNode(api: KubeApi, name: string): Promise<NodeFacts | undefined> {
  const object = await unlessMissing(api.core.readNode({ name }));
  return object && parseObject(nodeSchema, object, `Node ${name}`);
}

/** Calls `each` with every Node, a page at a time, and returns the version to watch from. */
async function listNodes(
  api: KubeApi,
  each: (node: NodeFacts) => void,
  headers?: Record<string, string>,
): Promise<string> {
  for (let next: string | undefined; ;) {
    const { items, metadata } = await api.core.listNode({ limit: PAGE_SIZE, _continue: next }, api.with({ headers }));
    for (const item of parseObject(listOf(nodeSchema), items, 'a Node')) each(item);
    next = metadata?._continue;
    if (!next) return metadata?.resourceVersion ?? '';
  }
}

/** The revision of the API server's store. Undefined if its versions are not etcd's numbers. */
export async function currentVersion(api: KubeApi): Promise<bigint | undefined> {
  const version = (await api.core.listNode({ limit: 1 })).metadata?.resourceVersion ?? '';
  return /^\d+$/.test(version) ? BigInt(version) : undefined;
}

function isFlagged(metadata: Pick<Metadata, 'labels' | 'annotations' | 'finalizers'>): boolean {
  return (
    looksLikeEtcdHost(metadata) ||
    metadata.finalizers.includes(FINALIZER) ||
    Object.keys(metadata.annotations).some((key) => key.startsWith(`${GROUP}/`))
  );
}

function noteZone(zones: Map<string, string>, { name, labels }: Pick<Metadata, 'name' | 'labels'>): void {
  const zone = labels[ZONE_LABEL];
  if (zone !== undefined) zones.set(name, zone);
}

/**
 * The cluster's Nodes. Of most it keeps only the name and the zone, so that it stays small among thousands. It reads a
 * Node in full only if that could matter to etcd: the Node has a control-plane role or one of the guard's marks, or is
 * named like a member.
 */
export class NodeDirectory implements NodeSource {
  private all = new Set<string>();
  private flagged = new Set<string>();
  private zones = new Map<string, string>();
  private memberNames: string[] = [];
  private namedLikeMembers = new Set<string>();
  /** For each Node, the read that started last, so that a slow, older answer never replaces a newer one. */
  private readonly reads = new Map<string, Promise<NodeFacts | undefined>>();
  private listing?: Promise<string>;
  private addresses?: { at: number; nodes: Promise<Pick<NodeFacts, 'name' | 'addresses'>[]> };
  /** The UIDs of the last Nodes that went with the override on them. */
  private overriddenAtDelete: string[] = [];
  private current = false;
  private watched = false;

  constructor(private readonly api: KubeApi) {}

  /** False before the first list, and from the moment a watch is found dead until the next. */
  get isCurrent(): boolean {
    return this.watched;
  }

  /** As of the last list or event. */
  names(): string[] {
    return [...this.all];
  }

  wentWithOverride(uid: string): boolean {
    return this.overriddenAtDelete.includes(uid);
  }

  zoneOf(name: string): string | undefined {
    return this.zones.get(name);
  }

  /** One list at a time, so that an older one never overwrites what the watch has seen since. */
  list(): Promise<string> {
    return (this.listing ??= this.listAll().finally(() => (this.listing = undefined)));
  }

  /** `onChange` hears of changes to the Nodes that matter, and whether the Node is or was locked. */
  watch(options: WatchOptions, onChange: (isLock?: boolean) => void, signal: AbortSignal): Promise<void> {
    const locked = new Set<string>();
    const changed = (metadata: Metadata, type: string): void => {
      const { name } = metadata;
      const deleted = type === 'DELETED';
      const mattered = this.matters(name);
      if (deleted && mattered && OVERRIDE_ANNOTATION in metadata.annotations)
        this.overriddenAtDelete = [...this.overriddenAtDelete, metadata.uid].slice(-MAX_REMEMBERED);
      if (!this.all.has(name)) this.addresses = undefined;
      for (const set of [this.all, this.flagged, this.namedLikeMembers, this.reads, this.zones]) set.delete(name);
      if (!deleted) noteZone(this.zones, metadata);
      if (!deleted) this.all.add(name);
      if (!deleted && isFlagged(metadata)) this.flagged.add(name);
      if (!deleted && this.isNamedLikeMember(name)) this.namedLikeMembers.add(name);
      const wasLocked = locked.delete(name);
      if (!deleted && LOCK_ANNOTATION in metadata.annotations) locked.add(name);
      if (mattered || this.matters(name)) onChange(wasLocked || locked.has(name));
    };
    const list = async (): Promise<string> => {
      const version = await this.list();
      this.watched = true;
      onChange();
      return version;
    };
    const lost = (): boolean => (this.current = this.watched = false);
    return watchMetadata(options, '/api/v1/nodes', { list, changed, lost }, signal);
  }

  async relevantTo(memberNames: string[], live?: { also: string[] }): Promise<NodeFacts[]> {
    if (!this.current) await this.list();
    if (memberNames.join('\n') !== this.memberNames.join('\n')) {
      this.memberNames = memberNames;
      this.findNamedLikeMembers();
    }
    const names = [...new Set([...this.flagged, ...this.namedLikeMembers, ...(live?.also ?? [])])].sort();
    const nodes = await Promise.all(names.map((name) => (live ? undefined : this.reads.get(name)) ?? this.read(name)));
    return nodes.filter((node) => node !== undefined);
  }

  async withAddresses(addresses: string[], list: 'fresh' | 'old'): Promise<NodeFacts[]> {
    const maxAgeMs = Math.max(MIN_ADDRESS_LIST_MS, this.all.size * ADDRESS_LIST_MS_PER_NODE);
    if (list === 'fresh' || !this.addresses || performance.now() - this.addresses.at > maxAgeMs) {
      this.addresses = { at: performance.now(), nodes: this.listAddresses() };
      this.addresses.nodes.catch(() => (this.addresses = undefined));
    }
    const names = (await this.addresses.nodes).filter((node) => hasAddress(node, addresses)).map(({ name }) => name);
    const nodes = await Promise.all(
      names.slice(0, MAX_LOOK_ALIKES).map((name) => this.reads.get(name) ?? this.read(name)),
    );
    return nodes.filter((node) => node !== undefined);
  }

  /** A strategic merge, so that other controllers' finalizers are never rewritten. False if the Node is gone. */
  patchMetadata(node: NodeFacts, { labels, annotations, finalizer, onlyIfUnchanged }: NodePatch): Promise<boolean> {
    const finalizers = finalizer && {
      [finalizer === 'add' ? 'finalizers' : '$deleteFromPrimitiveList/finalizers']: [FINALIZER],
    };
    // A finalizer cannot be added once a Node is terminating, so adding one needs the version that was read.
    const version = (finalizer === 'add' || onlyIfUnchanged) && { resourceVersion: node.resourceVersion };
    const metadata = { uid: node.uid, ...version, labels, annotations, ...finalizers };
    return this.patch(node, { metadata }, STRATEGIC_PATCH);
  }

  /** Adds labels and taints, on the version that was read. False if the Node has changed since. */
  extend(node: NodeFacts, labels: Record<string, string>, taints: Taint[]): Promise<boolean> {
    const spec = taints.length > 0 ? { taints: [...node.taints, ...taints] } : undefined;
    return this.patch(node, { metadata: { resourceVersion: node.resourceVersion, labels }, spec }, MERGE_PATCH);
  }

  private patch(node: NodeFacts, body: object, headers: Record<string, string>): Promise<boolean> {
    const write = this.api.core.patchNode({ name: node.name, body }, this.api.with({ headers }));
    return commits(write).finally(() => this.reads.delete(node.name));
  }

  private matters(name: string): boolean {
    return this.flagged.has(name) || this.namedLikeMembers.has(name);
  }

  private isNamedLikeMember(name: string): boolean {
    return this.memberNames.some((member) => nameEvidence(member, name) !== undefined);
  }

  private findNamedLikeMembers(): void {
    this.namedLikeMembers = new Set(this.names().filter((name) => this.isNamedLikeMember(name)));
  }

  private read(name: string): Promise<NodeFacts | undefined> {
    const reading = readNode(this.api, name);
    if (this.matters(name)) this.reads.set(name, reading);
    reading.catch(() => this.reads.get(name) === reading && this.reads.delete(name));
    return reading;
  }

  private async listAddresses(): Promise<Pick<NodeFacts, 'name' | 'addresses'>[]> {
    const nodes: Pick<NodeFacts, 'name' | 'addresses'>[] = [];
    await listNodes(this.api, ({ name, addresses }) => nodes.push({ name, addresses }));
    return nodes;
  }

  private async listAll(): Promise<string> {
    const all = new Set<string>();
    const flagged = new Set<string>();
    const zones = new Map<string, string>();
    const note = (node: NodeFacts): void => {
      all.add(node.name);
      noteZone(zones, node);
      if (isFlagged(node)) flagged.add(node.name);
    };
    const version = await listNodes(this.api, note, METADATA_LIST);
    this.all = all;
    this.flagged = flagged;
    this.zones = zones;
    this.current = true;
    this.findNamedLikeMembers();
    this.reads.clear();
    return version;
  }
}
