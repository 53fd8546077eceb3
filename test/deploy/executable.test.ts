import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { jsonOf, TIMING } from '../e2e/support/operator.js';
import { findProgram, type Guard, type Lab, NO_RECONFIG_CHECK, runCommand, startLab, succeed } from '../lab/index.js';
import { addProgram } from './host/image.js';
import { ARCHITECTURE, buildPackage, EXECUTABLE } from './support/package.js';
import { ROOT } from './support/tools.js';

const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
/** The tools have ranges. */
const libraries = Object.entries<string>(devDependencies).filter(([, wanted]) => /^\d+\.\d+\.\d+$/.test(wanted));

let lab: Lab;
let guard: Guard;
let release: string;
let executable: string;

const read = (name: string): Buffer => readFileSync(join(release, name));
const sha256 = (name: string): string => createHash('sha256').update(read(name)).digest('hex');

beforeAll(async () => {
  lab = await startLab({ etcd: { flags: NO_RECONFIG_CHECK } });
  release = join(lab.site.dir, 'release');
  executable = await buildPackage(release, ['--url', 'https://downloads.example/v1']);
  guard = await lab.installGuard({
    settings: { timing: TIMING, policy: { rules: [{ name: 'any', expression: 'true' }] } },
    start: false,
  });
}, 600_000);
afterAll(() => lab?.stop());

test('the checksums cover every file', async () => {
  const checked = await succeed(runCommand('sha256sum', ['--check', 'SHA256SUMS'], { cwd: release }), 'sha256sum');
  const files = readdirSync(release).filter((name) => name !== 'SHA256SUMS');
  expect(checked.trim().split('\n').sort()).toEqual(files.map((name) => `${name}: OK`).sort());
});

test.each(['amd64', 'arm64'])("krew finds %s's archive, and its SBOM names Node.js and each library", (arch) => {
  const name = `etcd-guard-linux-${arch}`;
  expect(parse(read('etcd-guard.krew.yaml').toString()).spec.platforms).toContainEqual({
    selector: { matchLabels: { os: 'linux', arch } },
    uri: `https://downloads.example/v1/${name}.tar.gz`,
    sha256: sha256(`${name}.tar.gz`),
    bin: 'etcd-guard',
  });
  const { metadata, components } = JSON.parse(read(`${name}.cdx.json`).toString());
  expect(metadata.component).toMatchObject({ version, hashes: [{ content: sha256(name) }] });
  const expected = [...libraries, ['node', process.versions.node]].map((each) => each.join(' '));
  expect(components.map(({ name, version }: any) => `${name} ${version}`)).toEqual(expect.arrayContaining(expected));
});

test('under emulation, the arm64 executable probes etcd and says that a host may stop', async () => {
  const program = ['-L', '/usr/aarch64-linux-gnu', join(release, 'etcd-guard-linux-arm64')];
  // An emulated TLS handshake is slow. The rule makes it load the libraries that it carries beside the program.
  const settings = { timing: { probeTimeout: '3s' }, policy: { rules: [{ name: 'any', expression: 'true' }] } };
  const args = ['check', 'stop', 'cp2', '-o', 'json', '--kubeconfig', lab.kubeconfig, ...lab.etcd.clientFlags()];
  // A first probe may time out, and the next one finds its connections open.
  const config = ['--wait', '90s', '--config', lab.site.write('emulated.yaml', JSON.stringify(settings))];
  const report = jsonOf(await lab.site.run('qemu-aarch64-static', [...program, ...args, ...config]), 0);
  expect(report).toMatchObject({ safe: true, source: 'etcd' });
  expect(report.members.map(({ id }: any) => id).sort()).toEqual((await lab.etcd.ids()).sort());
});

test('with no Node.js and no checkout in its root, it serves, and removes the member of a deleted Node', async () => {
  const root = join(lab.site.dir, 'root');
  await addProgram(root, executable, '/etcd-guard');
  const flags = guard.serveCommand(0, ['--listen', new URL(guard.url).host, '--metrics-listen', `${guard.host}:0`]);
  const args = flags.slice(flags.indexOf('serve'));
  for (const file of args.filter((word) => word.startsWith(lab.site.dir)))
    lab.site.write(join('root', file), readFileSync(file, 'utf8'));
  const serve = lab.site.start('executable', ['unshare', '--map-root-user', `--root=${root}`, '/etcd-guard', ...args]);
  try {
    await serve.until(() => serve.output().includes('"Leading"'), 'it to lead');
    await guard.untilCalled();
    await guard.untilHealthy();
    await lab.nodes.cordon('cp3');
    await succeed(lab.kubectl(['delete', 'node', 'cp3']), 'kubectl delete');
    expect(await lab.etcd.ids()).not.toContain(lab.member('cp3').id);
    expect(
      serve
        .output()
        .trim()
        .split('\n')
        .filter((line) => !line.startsWith('{')),
    ).toEqual([]);
  } finally {
    await serve.stop();
  }
});

test("unpacked and linked as the krew manifest says, it is kubectl's plugin", async () => {
  const { metadata, spec } = parse(read('etcd-guard.krew.yaml').toString());
  const { bin } = spec.platforms.find(({ selector }: any) => selector.matchLabels.arch === ARCHITECTURE);
  const archive = `${EXECUTABLE}.tar.gz`;
  expect(spec.version).toBe(`v${version}`);
  const folder = join(lab.site.dir, 'krew');
  mkdirSync(folder);
  await succeed(runCommand('tar', ['-xzf', join(release, archive), '-C', folder]), 'tar');
  symlinkSync(join(folder, bin), join(folder, `kubectl-${metadata.name.replaceAll('-', '_')}`));
  const args = ['etcd-guard', 'check', 'stop', 'cp9', '-o', 'json'];
  const run = async (words: string[]) =>
    lab.site.run(await findProgram('kubectl'), words, { env: { PATH: folder, KUBECONFIG: lab.kubeconfig } });
  expect(await run(['etcd-guard', '--version'])).toEqual({ exitCode: 0, stdout: `${version}\n`, stderr: '' });
  expect(jsonOf(await run([...args, ...lab.etcd.clientFlags()]), 2).error.message).toContain('cp9');
  const status = await run(['etcd-guard', 'status', '-o', 'json', ...lab.etcd.clientFlags()]);
  expect([JSON.parse(status.stdout).source, status.stderr]).toEqual(['etcd', '']);
});
