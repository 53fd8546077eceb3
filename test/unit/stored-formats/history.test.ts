import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parse } from 'yaml';
import { TrailStore } from '../../../src/kube/trail-store.js';
import { fakeApi } from '../fake-api.js';

const KEY = 'entries.json.gz';
const sample = parse(readFileSync(new URL('history-section.yaml', import.meta.url), 'utf8'));
const contentOf = ({ binaryData }: any) => JSON.parse(gunzipSync(Buffer.from(binaryData[KEY], 'base64')).toString());
const content = contentOf(sample);
const withData = (data: Buffer) => ({ ...sample, binaryData: { [KEY]: data.toString('base64') } });
const last = content.entries.at(-1);
const added = { ...last, at: last.at + 1, removal: 'another/a1' };

/** Adds one entry, and gives what is written. */
async function appendTo(stored: object): Promise<any> {
  let written: unknown;
  const api = fakeApi(({ body }) => (body ? (written = body) : stored));
  await new TrailStore(api, 'etcd-guard').append('removals', { id: 'new', entries: [added] }, added.at);
  return contentOf(written);
}

const later = { ...content, index: {}, entries: content.entries.map((entry: object) => ({ ...entry, ticket: 7 })) };

test.each([
  ['a stored section of the audit trail', sample, content],
  ['one with fields of a later release', withData(gzipSync(JSON.stringify(later))), later],
])('%s is read and written back whole', async (_, stored, expected) => {
  const { entries, batches } = expected;
  expect(await appendTo(stored)).toEqual({ ...expected, entries: [...entries, added], batches: [...batches, 'new'] });
});

test.each([
  ['is not gzip', Buffer.from('text')],
  ['has an entry with no time', gzipSync('{"entries":[{}]}')],
  ['unpacks to far more than a section holds', gzipSync(`{"entries":[]}${' '.repeat(5_000_000)}`)],
])('a section that %s is never overwritten', async (_, data) => {
  await expect(appendTo(withData(data))).rejects.toThrow('etcd-guard-history-removals is damaged');
});
