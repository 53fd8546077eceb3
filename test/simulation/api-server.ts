import {
  FINALIZER,
  type Gate,
  type LogPosition,
  type NodePatch,
  type NodeFacts,
  type PodFacts,
  type QuorumContent,
  type RemovalRecord,
  type RemovalSpec,
  type StoredQuorum,
} from './source.js';

/** No stored object is ever changed in place, so a shallow copy of this is a snapshot. */
export interface Objects {
  nodes: NodeFacts[];
  pods: PodFacts[];
  set: { replicas: number; generation: number };
  gates: Gate[];
  records: RemovalRecord[];
  quorum?: StoredQuorum;
}

function patched(current: Record<string, string>, changes: Record<string, string | null>): Record<string, string> {
  const result: Record<string, string> = {};
  for (const [key, value] of Object.entries({ ...current, ...changes })) if (value !== null) result[key] = value;
  return result;
}

/** The API server's storage: versions, compare-and-swaps and finalizers. Every method is one atomic step. */
export class SimulatedApiServer {
  objects: Objects = { nodes: [], pods: [], set: { replicas: 0, generation: 1 }, gates: [], records: [] };
  private revision = 0;

  /** `onChange` hears of every write, with the objects as they were before it. */
  constructor(
    private readonly now: () => number,
    private readonly onChange: (before: Objects) => void,
  ) {}

  replace(changes: Partial<Objects>): void {
    const before = this.objects;
    this.objects = { ...before, ...changes };
    this.onChange(before);
  }

  /** Its first characters differ from every other's, as a real UID's do. */
  newUid(): string {
    return `${this.nextVersion().padStart(4, '0')}-uid`;
  }

  node(name: string): NodeFacts | undefined {
    return this.objects.nodes.find((node) => node.name === name);
  }

  createNode(name: string, address: string, facts: Partial<NodeFacts> = {}): void {
    if (this.node(name)) return;
    const node: NodeFacts = {
      kind: 'Node',
      name,
      uid: this.newUid(),
      resourceVersion: this.nextVersion(),
      createdAt: Math.floor(this.now()),
      deletedAt: undefined,
      ready: true,
      cordoned: false,
      kubeletVersion: 'v1.34.3',
      addresses: [address],
      labels: {},
      annotations: {},
      finalizers: [],
      taints: [],
      ...facts,
    };
    this.replace({ nodes: [...this.objects.nodes, node] });
  }

  /** A terminating Node goes with its last finalizer. */
  updateNode(name: string, changes: Partial<NodeFacts>): void {
    const nodes = this.objects.nodes
      .map((node) => (node.name === name ? { ...node, ...changes, resourceVersion: this.nextVersion() } : node))
      .filter(({ deletedAt, finalizers }) => deletedAt === undefined || finalizers.length > 0);
    this.replace({ nodes });
  }

  mark(base: NodeFacts, { labels, annotations, finalizer, onlyIfUnchanged }: NodePatch): boolean {
    const node = this.node(base.name);
    if (
      node?.uid !== base.uid ||
      ((finalizer === 'add' || onlyIfUnchanged) && node.resourceVersion !== base.resourceVersion)
    )
      return false;
    const others = node.finalizers.filter((name) => name !== FINALIZER);
    this.updateNode(node.name, {
      labels: patched(node.labels, labels),
      annotations: patched(node.annotations, annotations),
      finalizers: finalizer === undefined ? node.finalizers : finalizer === 'add' ? [...others, FINALIZER] : others,
    });
    return true;
  }

  ensureQuorum(name: string): StoredQuorum {
    if (!this.objects.quorum)
      this.replace({
        quorum: { name, uid: this.newUid(), resourceVersion: this.nextVersion(), claims: [], keepsClaims: true },
      });
    return this.objects.quorum!;
  }

  writeQuorum(base: StoredQuorum, changes: Partial<QuorumContent>): StoredQuorum | undefined {
    if (this.objects.quorum?.resourceVersion !== base.resourceVersion) return undefined;
    this.replace({ quorum: { ...base, ...changes, resourceVersion: this.nextVersion() } });
    return this.objects.quorum;
  }

  createRecord(
    name: string,
    spec: RemovalSpec,
    position?: LogPosition,
    origin: RemovalRecord['origin'] = 'unmarked',
  ): RemovalRecord | undefined {
    if (this.objects.records.some((record) => record.name === name)) return undefined;
    const metadata = { name, uid: this.newUid(), resourceVersion: this.nextVersion(), createdAt: this.now() };
    const record: RemovalRecord = { ...metadata, origin, position, spec, status: { phase: 'Pending' } };
    this.replace({ records: [...this.objects.records, record] });
    return record;
  }

  updateRecord(base: RemovalRecord, changes: Partial<RemovalRecord>): RemovalRecord | undefined {
    const current = this.objects.records.find(({ resourceVersion }) => resourceVersion === base.resourceVersion);
    if (!current) return undefined;
    const updated = { ...current, ...changes, resourceVersion: this.nextVersion() };
    this.replace({ records: this.objects.records.map((record) => (record === current ? updated : record)) });
    return updated;
  }

  deleteRecord(name: string): void {
    this.replace({ records: this.objects.records.filter((record) => record.name !== name) });
  }

  private nextVersion(): string {
    return String(++this.revision);
  }
}
