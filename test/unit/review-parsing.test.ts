import fc from 'fast-check';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { loadSettings } from '../../src/config/config-file.js';
import { UsageError } from '../../src/core/runtime.js';
import { scanBody } from '../../src/webhook/http/scan.js';
import { MAX_DEPTH, MAX_VALUES } from '../../src/webhook/http/limits.js';
import { BadReview, parseReview } from '../../src/webhook/http/review.js';

const RUNS = { seed: 20_301, numRuns: 2000 };

const node = {
  metadata: {
    name: 'cp2',
    uid: 'u',
    labels: { a: 'b' },
    annotations: {},
    finalizers: ['x/y'],
    deletionTimestamp: '2030-01-01T00:00:00Z',
  },
  spec: { unschedulable: true, taints: [{ key: 'k', effect: 'NoSchedule' }] },
  status: { conditions: [{ type: 'Ready', status: 'True' }], addresses: [{ address: '127.0.0.2' }] },
};
const review = (request: object) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: { uid: '1', resource: { group: '', resource: 'nodes' }, userInfo: { username: 'admin' }, ...request },
});
const eviction = (object: object) =>
  review({
    operation: 'CREATE',
    resource: { resource: 'pods' },
    subResource: 'eviction',
    namespace: 'shop',
    name: 'etcd-0',
    dryRun: false,
    object,
  });
const REVIEWS = [
  review({ operation: 'DELETE', oldObject: node }),
  review({ operation: 'UPDATE', oldObject: node, object: node }),
  eviction({ deleteOptions: {} }),
];
const CONFIG = {
  mode: 'warn',
  etcd: { endpoints: ['https://127.0.0.1:2379'] },
  statefulSets: [{ namespace: 'a', name: 'b', auth: { secretName: 's' } }],
  timing: { heartbeat: '1m' },
};

const read = (value: unknown) => parseReview(Buffer.from(JSON.stringify(value)));

function pathsIn(value: any): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((rest) => [key, ...rest])]);
}

/** The text of a good document with one value replaced, or with a stretch of its characters replaced. */
function damaged(document: object): fc.Arbitrary<string> {
  const text = JSON.stringify(document);
  const replaced = fc
    .tuple(fc.constantFrom(...pathsIn(document)), fc.option(fc.jsonValue(), { nil: undefined }))
    .map(([path, value]) => {
      const copy = structuredClone(document);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)!] = value;
      return JSON.stringify(copy);
    });
  const spliced = fc
    .tuple(fc.nat(text.length), fc.nat(5), fc.string({ unit: 'binary-ascii' }))
    .map(([at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
  return fc.oneof(replaced, spliced, fc.string({ unit: 'binary' }));
}

function outcomeOf(work: () => unknown): unknown {
  try {
    work();
    return 'accepted';
  } catch (error) {
    return error;
  }
}

test('a damaged review is read, or gets a 4xx with a cause, and never crashes the parser', () => {
  const seen = new Set<string>();
  const property = fc.property(fc.oneof(...REVIEWS.map(damaged)), (text) => {
    const outcome = outcomeOf(() => (scanBody(Buffer.from(text)), parseReview(Buffer.from(text))));
    seen.add(outcome instanceof BadReview ? String(outcome.status) : String(outcome));
    return outcome === 'accepted' || (outcome instanceof BadReview && outcome.message.length > 10);
  });
  fc.assert(property, RUNS);
  expect([...seen].sort()).toEqual(['400', 'accepted']);
});

test('a damaged config file is read, or gets an error that names the file, and never crashes the parser', () => {
  const yaml = fc
    .array(
      fc.constantFrom(
        'mode',
        'timing',
        ': ',
        '\n',
        '  ',
        '- ',
        '*a',
        '&a ',
        '<<',
        '!!binary ',
        '---\n',
        '\t',
        '[',
        '{',
        '"',
        '? ',
        '__proto__',
        '1',
      ),
    )
    .map((parts) => parts.join(''));
  const config = join(mkdtempSync(join(tmpdir(), 'etcd-guard-config-')), 'guard.yaml');
  const property = fc.property(fc.oneof(damaged(CONFIG), yaml), (text) => {
    writeFileSync(config, text);
    const outcome = outcomeOf(() => loadSettings({ config }));
    return outcome === 'accepted' || (outcome instanceof UsageError && outcome.message.includes('guard.yaml'));
  });
  try {
    fc.assert(property, RUNS);
  } finally {
    rmSync(dirname(config), { recursive: true });
  }
});

test('the nesting and value limits are exact, and brackets inside strings do not count', () => {
  const nested = (depth: number) => Buffer.from('['.repeat(depth) + ']'.repeat(depth));
  const flat = (values: number) => Buffer.from(JSON.stringify(Array(values).fill(0)));
  const quoted = Buffer.from(JSON.stringify(['\\', `\\"${'['.repeat(500)}`]));
  for (const body of [nested(MAX_DEPTH), flat(MAX_VALUES), quoted])
    expect(outcomeOf(() => scanBody(body))).toBe('accepted');
  expect(() => scanBody(nested(MAX_DEPTH + 1))).toThrow('nested deeper than the limit of 100');
  expect(() => scanBody(flat(MAX_VALUES + 1))).toThrow('limit of 250000 values');
});

test('a collection delete has no request.name, so the Node is named by its object', () => {
  expect(read(review({ operation: 'DELETE', name: '', oldObject: node })).subject).toMatchObject({
    action: 'delete-node',
    node: { name: 'cp2' },
  });
});

test("a drain's dry run is found inside the Eviction", () => {
  expect([read(eviction({ deleteOptions: { dryRun: ['All'] } })).dryRun, read(eviction({})).dryRun]).toEqual([
    true,
    false,
  ]);
});

test('the scan empties managedFields and images, and changes nothing else', () => {
  const value = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.constantFrom('"images":[1]', '\\', ']'));
  fc.assert(
    fc.property(fc.array(value), value, (unread, other) => {
      const reviewWith = (list: unknown[]) => {
        const metadata = { managedFields: list, annotations: { images: other }, finalizers: [other] };
        return JSON.stringify({ request: { images: [other], object: { metadata, status: { images: list, other } } } });
      };
      const body = Buffer.from(reviewWith(unread));
      scanBody(body);
      expect(JSON.parse(body.toString())).toEqual(JSON.parse(reviewWith([])));
    }),
  );
});
