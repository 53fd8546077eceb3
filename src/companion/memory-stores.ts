import type { LogPosition, RemovalList, RemovalRecord, RemovalSpec, RemovalStatus } from '../core/model.js';
import type { QuorumContent, QuorumStore, RemovalStore, StoredQuorum } from '../core/ports.js';
import type { Clock } from '../core/runtime.js';

/** Where a removal keeps its state when the cluster has none of the guard's resources. Nobody else can see it. */
export class MemoryQuorumStore implements QuorumStore {
  private content: QuorumContent = { claims: [] };

  read(name: string): Promise<StoredQuorum> {
    return Promise.resolve({ ...this.content, name, uid: name, resourceVersion: '', keepsClaims: true });
  }

  ensure(name: string): Promise<StoredQuorum> {
    return this.read(name);
  }

  write(base: StoredQuorum, changes: Partial<QuorumContent>): Promise<StoredQuorum> {
    this.content = { ...this.content, ...changes };
    return this.read(base.name);
  }
}

export class MemoryRemovalStore implements RemovalStore {
  private readonly records = new Map<string, RemovalRecord>();

  constructor(private readonly clock: Clock) {}

  list(): Promise<RemovalList> {
    return Promise.resolve({ records: [...this.records.values()], invalid: [] });
  }

  read(name: string): Promise<RemovalRecord | undefined> {
    return Promise.resolve(this.records.get(name));
  }

  create(name: string, spec: RemovalSpec, position?: LogPosition): Promise<RemovalRecord | undefined> {
    if (this.records.has(name)) return Promise.resolve(undefined);
    const createdAt = this.clock.now();
    return this.put({
      name,
      uid: name,
      resourceVersion: '',
      createdAt,
      origin: 'own',
      position,
      spec,
      status: { phase: 'Pending' },
    });
  }

  mark(base: RemovalRecord, position?: LogPosition): Promise<RemovalRecord | undefined> {
    return this.records.has(base.name) ? this.put({ ...base, position }) : Promise.resolve(undefined);
  }

  setStatus(base: RemovalRecord, status: RemovalStatus): Promise<RemovalRecord | undefined> {
    return this.records.has(base.name) ? this.put({ ...base, status }) : Promise.resolve(undefined);
  }

  delete(name: string): Promise<void> {
    this.records.delete(name);
    return Promise.resolve();
  }

  withdraw({ name }: RemovalRecord): Promise<boolean> {
    return Promise.resolve(this.records.delete(name));
  }

  private put(record: RemovalRecord): Promise<RemovalRecord> {
    this.records.set(record.name, record);
    return Promise.resolve(record);
  }
}
