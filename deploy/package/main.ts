// Builds what a user downloads.
import { Command, InvalidArgumentError, Option } from 'commander';
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { buildInto, ROOT } from '../../esbuild.config.js';
import { describeError } from '../../src/core/runtime.js';
import { krewManifestOf, type Release, sbomOf } from './descriptions.js';
import { buildExecutable } from './executable.js';
import { type Library, noticesOf } from './libraries.js';
import { type Architecture, ARCHITECTURES, describeNode } from './runtimes.js';

const MANIFEST = 'etcd-guard.krew.yaml';
const SCHEMA = 'output.schema.json';
const NOTICES = 'NOTICES.txt';

function folderUrl(text: string): string {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError('Expected an http or https URL.');
  return text.replace(/\/*$/, '/');
}

const options = new Command('npm run package --')
  .option('--out <dir>', 'where to write the files', 'release')
  .option('--url <url>', 'where they will be published, for the krew manifest', folderUrl)
  .addOption(new Option('--arch <name>', 'build for this architecture alone').choices(ARCHITECTURES))
  .parse()
  .opts<{ out: string; url?: string; arch?: Architecture }>();
const { out, url = '' } = options;
const architectures = options.arch ? [options.arch] : ARCHITECTURES;

const release = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as Release;
const scratch = mkdtempSync(join(tmpdir(), 'etcd-guard-package-'));
const built = join(scratch, 'dist');
const inOut = (name: string): string => resolve(out, name);
const sha256 = (name: string): string =>
  createHash('sha256')
    .update(readFileSync(inOut(name)))
    .digest('hex');

function filesFor(arch: Architecture): { executable: string; archive: string; sbom: string } {
  const executable = `etcd-guard-linux-${arch}`;
  return { executable, archive: `${executable}.tar.gz`, sbom: `${executable}.cdx.json` };
}

async function packageFor(arch: Architecture, node: Library, libraries: Library[]): Promise<void> {
  const { executable, archive, sbom } = filesFor(arch);
  const folder = join(scratch, arch);
  mkdirSync(folder);
  await buildExecutable(join(folder, 'etcd-guard'), arch, built, folder);
  copyFileSync(inOut(NOTICES), join(folder, NOTICES));
  await promisify(execFile)('tar', [
    '-czf',
    inOut(archive),
    '--owner=0',
    '--group=0',
    '-C',
    folder,
    'etcd-guard',
    NOTICES,
  ]);
  copyFileSync(join(folder, 'etcd-guard'), inOut(executable));
  writeFileSync(inOut(sbom), `${JSON.stringify(sbomOf(release, sha256(executable), node, libraries), null, 2)}\n`);
}

try {
  const node = describeNode();
  const libraries = await buildInto(built);
  mkdirSync(out, { recursive: true });
  writeFileSync(inOut(NOTICES), noticesOf([...libraries, node]));
  copyFileSync(join(ROOT, 'docs', SCHEMA), inOut(SCHEMA));
  // Both must have ended before the scratch folder is removed.
  for (const result of await Promise.allSettled(architectures.map((arch) => packageFor(arch, node, libraries))))
    if (result.status === 'rejected') throw result.reason;
  const downloads = architectures.map((arch) => {
    const { archive } = filesFor(arch);
    return { arch, uri: url + archive, sha256: sha256(archive) };
  });
  writeFileSync(inOut(MANIFEST), stringify(krewManifestOf(release, downloads)));
  const files = [...architectures.flatMap((arch) => Object.values(filesFor(arch))), MANIFEST, SCHEMA, NOTICES];
  writeFileSync(inOut('SHA256SUMS'), files.map((name) => `${sha256(name)}  ${name}\n`).join(''));
  console.log([...files, 'SHA256SUMS'].map((name) => join(out, name)).join('\n'));
} catch (error) {
  console.error(`error: ${describeError(error)}`);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
