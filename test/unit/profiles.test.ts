import { readdirSync, readFileSync } from 'node:fs';
import { electionMsOf, PROFILES } from '../../src/core/profiles/detection.js';

const read = (path: string): string => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const SYSTEMS = /kubeadm|k3s|rke2|rancher|harvester|wrangler|cattle|cluster[- ]api|x-k8s|bitnami|\bkine\b/i;

test('no code outside the profiles names a system', () => {
  const files = (readdirSync(new URL('../../src', import.meta.url), { recursive: true }) as string[]).filter(
    (path) => path.endsWith('.ts') && !path.startsWith('core/profiles/'),
  );
  // A comment may give a system as the reason for a rule, and one setting has a system in its public name.
  const code = (path: string): string =>
    read(`src/${path}`).replace(/^\s*(\/\*[^]*?\*\/|\/\/.*)|allowRke2TwoToOne/gm, '');
  expect(files.length).toBeGreaterThan(100);
  expect(files.filter((path) => SYSTEMS.test(code(path)))).toEqual([]);
});

test.each(PROFILES.map(({ name }) => name))('the system %s has its docs page and its chart value', (name) => {
  expect(read(`docs/systems/${name}.md`)).toMatch(/^# /);
  expect(JSON.parse(read('deploy/chart/values.schema.json')).properties.system.enum).toContain(name);
});

test("an election is waited out on Kubespray, also where its Nodes pass for kubeadm's", () => {
  const named = (name: string) => PROFILES.find((profile) => profile.name === name)!;
  // Its election timeout is 5 s, and raft waits up to twice that.
  expect(electionMsOf(named('kubespray'), undefined)).toBeGreaterThan(10_000);
  expect(electionMsOf(named('kubeadm'), ['https://10.0.0.1:2379'])).toBeGreaterThan(10_000);
  expect(electionMsOf(named('kubeadm'), undefined)).toBeLessThan(10_000);
});
