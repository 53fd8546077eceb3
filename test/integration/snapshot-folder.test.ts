import { randomBytes } from 'node:crypto';
import {
  existsSync,
  linkSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parse } from 'yaml';
import { SnapshotFolder } from '../../src/companion/snapshot-folder.js';
import { Snapshotter } from '../../src/companion/snapshotter.js';
import type { RemovalRecord } from '../../src/core/model.js';
import { Connections } from '../../src/etcd/connections.js';
import { clearPartialFiles, withPartialFile } from '../../src/etcd/partial-files.js';
import { KubeRemovalStore } from '../../src/kube/removals.js';
import { systemClock } from '../../src/runtime/clock.js';
import { fakeApi } from '../unit/fake-api.js';

const sample = (name: string) =>
  parse(readFileSync(new URL(`../unit/stored-formats/${name}`, import.meta.url), 'utf8'));
const released = sample('v1alpha1-snapshots.yaml');

let dir: string;
let day: number;

beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'etcd-guard-snapshots-'));
  day = 10;
});
afterEach(() => rmSync(dir, { recursive: true }));

const files = () =>
  readdirSync(dir)
    .filter((name) => name !== '.etcd-guard')
    .sort();

/** As a removal does it, each time in a new process. */
async function save(removal: string, keep: number, quorum = 'control-plane'): Promise<string> {
  const folder = new SnapshotFolder(dir);
  const path = await withPartialFile(dir, (partial) => {
    writeFileSync(partial, randomBytes(100));
    return folder.add(partial, removal, { quorum, takenAt: `2030-01-${day++}T00:00:00.000Z` });
  });
  await folder.prune(quorum, keep, path);
  return basename(path);
}

test('each etcd keeps its own newest, also of removals that share a name or have the longest', async () => {
  await save('shop', 1, 'shop.etcd');
  for (const name of ['first', 'x'.repeat(253), 'cp3', 'cp3']) await save(name, 2);
  expect(files()).toEqual(['cp3.db', 'cp3_2.db', 'shop.db']);
  expect(readdirSync(join(dir, '.etcd-guard'))).toHaveLength(3);
});

test('a snapshot that the operator has replaced, or a link of that name, is theirs', async () => {
  await save('replaced', 3);
  await save('linked', 3);
  writeFileSync(join(dir, 'theirs.db'), readFileSync(join(dir, 'linked.db')));
  rmSync(join(dir, 'linked.db'));
  symlinkSync('theirs.db', join(dir, 'linked.db'));
  symlinkSync('nowhere', join(dir, 'last.db'));
  writeFileSync(join(dir, 'replaced.db'), randomBytes(100));
  writeFileSync(join(dir, '.etcd-guard/cut-short.json'), '{"file":');
  await save('last', 1);
  expect(files()).toEqual(['last.db', 'last_2.db', 'linked.db', 'replaced.db', 'theirs.db']);
});

test('the snapshot that was just taken stays, though the clock was set back', async () => {
  day = 20;
  await save('earlier', 1);
  day = 10;
  await save('later', 1);
  expect(files()).toEqual(['later.db']);
});

test('a stored receipt is read', async () => {
  const { receipt, content } = sample('snapshot-receipt.yaml');
  await save('first', 3);
  writeFileSync(join(dir, receipt.file), content);
  writeFileSync(join(dir, '.etcd-guard/stored.json'), JSON.stringify(receipt));
  await save('last', 1);
  expect(files()).toEqual(['last.db']);
});

describe("the release's snapshot", () => {
  async function releasedRecord(): Promise<RemovalRecord> {
    const removal = structuredClone(released.removal);
    removal.status.snapshot.path = join(dir, released.file.name);
    const { records } = await new KubeRemovalStore(fakeApi(() => ({ items: [removal] }))).list();
    return records[0];
  }

  test.each([
    ['is counted, though its record is deleted after the upgrade', {}, false],
    ['is counted on a volume that another Pod wrote to', { nodeName: 'cp2', existingClaim: 'snapshots' }, false],
    ["is not the operator's file of that name on another host", { nodeName: 'cp2' }, true],
    ['is not a later file of the same size', { modified: '2026-12-30T08:00:00Z' }, true],
    ['is not an earlier file of the same size', { modified: '2026-12-30T07:00:00Z' }, true],
    ['is not a file of another size', { bytes: 4096 }, true],
  ])('%s', async (_, given, stays) => {
    const { name, bytes, modified, nodeName = 'cp1', existingClaim } = { ...released.file, ...given };
    writeFileSync(join(dir, name), randomBytes(bytes));
    utimesSync(join(dir, name), new Date(modified), new Date(modified));
    const logged: string[] = [];
    const note = (_: object, message: string) => void logged.push(message);
    const log = { debug: note, info: note, warn: note, error: note };
    const parts = { connections: new Connections(), clock: systemClock, log };
    const snapshotter = new Snapshotter({ ...parts, dir, keep: 1, nodeName, existingClaim });
    snapshotter.tidy([await releasedRecord()]);
    await snapshotter.stop();
    await save('next', 1);
    expect([existsSync(join(dir, name)), logged]).toEqual([stays, []]);
  });
});

test('of the partial files of other containers, only those that nobody touches any more are cleared', async () => {
  const write = (name: string, ageMs = 0): string => {
    const time = new Date(Date.now() - ageMs);
    writeFileSync(join(dir, name), '');
    utimesSync(join(dir, name), time, time);
    return name;
  };
  write('.etcd-guard-00000000000a-feed-1-77.partial');
  write('.etcd-guard-00000000000b.partial', 3_600_000);
  const ofTheRelease = write('.etcd-guard-00000000000c.partial');
  const theirs = write('upload.partial', 3_600_000);
  const live = '.etcd-guard-00000000000d-feed-1-78.partial';
  await withPartialFile(dir, async (partial) => {
    writeFileSync(partial, '');
    // One file under two names: its writer's touches show under the name that another container would have given it.
    linkSync(partial, join(dir, live));
    await clearPartialFiles(dir, new AbortController().signal);
    expect(files()).toEqual([basename(partial), ofTheRelease, live, theirs].sort());
  });
});
