import type { z } from 'zod';
import type { InvalidRecord } from '../core/model.js';
import { API_VERSION, GROUP, VERSION } from '../core/names.js';
import { ApiError, commits, unlessConflict, unlessMissing } from './api-error.js';
import { type KubeApi, MERGE_PATCH } from './api.js';
import { describeIssue, type Metadata, parseObject } from './objects.js';

/** A claim must not be retried long after its review was answered. */
const WRITE_TIMEOUT_MS = 5000;

type Annotations = Record<string, string | undefined>;
type Version = Pick<Metadata, 'name' | 'uid' | 'resourceVersion'>;

/** One of our cluster-scoped kinds. Undefined means that there is none, or that someone else wrote first. */
export class Resource<T> {
  readonly path: { group: string; version: string; plural: string };

  constructor(
    private readonly api: KubeApi,
    private readonly kind: string,
    private readonly schema: z.ZodType<T>,
  ) {
    this.path = { group: GROUP, version: VERSION, plural: `${kind.toLowerCase()}s` };
  }

  read(name: string): Promise<T | undefined> {
    return this.parse(unlessMissing(this.api.custom.getClusterCustomObject({ ...this.path, name })));
  }

  async isInstalled(): Promise<boolean> {
    return (await unlessMissing(this.api.custom.listClusterCustomObject({ ...this.path, limit: 1 }))) !== undefined;
  }

  /** One object that cannot be read does not hide the others. */
  async list(): Promise<{ valid: T[]; invalid: InvalidRecord[] } | undefined> {
    const list = (await unlessMissing(this.api.custom.listClusterCustomObject(this.path))) as
      { items: { metadata: { name: string } }[] } | undefined;
    const results = list?.items.map((item) => ({ name: item.metadata.name, ...this.schema.safeParse(item) }));
    return (
      results && {
        valid: results.flatMap((result) => (result.success ? [result.data] : [])),
        invalid: results.flatMap(({ name, error }) => (error ? [{ name, why: describeIssue(error) }] : [])),
      }
    );
  }

  create(name: string, content: object, annotations?: Annotations): Promise<T | undefined> {
    const body = { apiVersion: API_VERSION, kind: this.kind, metadata: { name, annotations }, ...content };
    const creating = this.api.custom.createClusterCustomObject({ ...this.path, body }).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.status !== 404) throw error;
      throw new Error(
        `the ${this.kind} CRD is not installed; apply the chart's CRDs (helm template needs --include-crds)`,
      );
    });
    return this.parse(unlessConflict(creating));
  }

  /** A compare-and-swap on the version of `base`. */
  replaceStatus({ name, uid, resourceVersion }: Version, content: object): Promise<T | undefined> {
    const body = { apiVersion: API_VERSION, kind: this.kind, metadata: { name, uid, resourceVersion }, ...content };
    const options = this.api.with({ timeoutMs: WRITE_TIMEOUT_MS });
    return this.parse(
      unlessConflict(this.api.custom.replaceClusterCustomObjectStatus({ ...this.path, name, body }, options)),
    );
  }

  /** A compare-and-swap too. */
  annotate({ name, resourceVersion }: Version, annotations: Annotations): Promise<T | undefined> {
    const request = { ...this.path, name, body: { metadata: { resourceVersion, annotations } } };
    const options = this.api.with({ headers: MERGE_PATCH, timeoutMs: WRITE_TIMEOUT_MS });
    return this.parse(unlessConflict(this.api.custom.patchClusterCustomObject(request, options)));
  }

  /** With a version, only at that version. */
  delete(name: string, resourceVersion?: string): Promise<boolean> {
    const body = { preconditions: { resourceVersion } };
    return commits(this.api.custom.deleteClusterCustomObject({ ...this.path, name, body }));
  }

  private async parse(call: Promise<unknown>): Promise<T | undefined> {
    const object = await call;
    return object === undefined ? undefined : parseObject(this.schema, object, `an ${this.kind}`);
  }
}
