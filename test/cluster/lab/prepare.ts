// Everything that needs a registry or takes a build. Inside the lab there is no network.
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildRelease, RELEASE_FOLDER, TODAY } from '../../compatibility/builds.js';
import { findGuardImage } from '../../deploy/host/guard-image.js';
import { addProgram, ImageBuilder } from '../../deploy/host/image.js';
import { IMAGE_NODE } from '../../deploy/support/matrix.js';
import { cached, findHaproxy, findNode, findNpmCache } from '../../deploy/support/tools.js';
import { findProgram, programVersion } from '../../lab/index.js';
import { executablesOnPath } from '../../lab/programs/sources.js';
import { RELEASED_COMMIT } from '../../released.js';
import { inLab, REGISTRY, RELEASED_TAG, SYSTEM_IMAGE } from './layout.js';

const IN_IMAGE = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
  'etcd',
  'etcdctl',
  'coredns',
] as const;
const XTABLES = '/usr/sbin/xtables-legacy-multi';
const IPTABLES = ['iptables', 'ip6tables'].flatMap((name) => [name, `${name}-save`, `${name}-restore`]);

async function fillSystemImage(root: string): Promise<void> {
  const [busybox] = executablesOnPath('busybox', process.env);
  if (!busybox || !existsSync(XTABLES)) throw new Error('busybox or iptables is missing. Run test/cluster/install.sh.');
  for (const name of IN_IMAGE) await addProgram(root, await findProgram(name), `/usr/local/bin/${name}`);
  await addProgram(root, busybox, '/usr/local/bin/sh');
  symlinkSync('sh', join(root, 'usr/local/bin/sleep'));
  // It also brings the loader, which conda-forge's Kubernetes programs need though ldd calls them static.
  await addProgram(root, XTABLES);
  for (const name of IPTABLES) symlinkSync(XTABLES, join(root, 'usr/sbin', name));
  for (const folder of readdirSync('/usr/lib')
    .map((name) => join('/usr/lib', name, 'xtables'))
    .filter(existsSync)) {
    cpSync(folder, join(root, folder), { recursive: true });
    await addProgram(root, join(folder, 'libxt_statistic.so'));
  }
}

/** An archive that does not depend on the checkout is built once. */
async function cachedImage(name: string, build: (builder: ImageBuilder) => Promise<string>): Promise<string> {
  const folder = await cached(`image-${name}`, async (target, scratch) => {
    mkdirSync(target);
    renameSync(await build(new ImageBuilder(scratch)), join(target, 'image.tar'));
  });
  return join(folder, 'image.tar');
}

async function buildReleasedImage(builder: ImageBuilder): Promise<string> {
  const npmCache = await findNpmCache(RELEASE_FOLDER);
  await builder.buildBase(await findNode(IMAGE_NODE), npmCache.registry);
  return builder.buildGuard(npmCache, `${REGISTRY}/etcd-guard:${RELEASED_TAG}`, RELEASE_FOLDER);
}

/** The archives of Kubernetes and etcd, and of the released guard. */
export async function findFixedImages(): Promise<string[]> {
  await buildRelease();
  return Promise.all([
    cachedImage((['kubeadm', 'etcd', 'coredns'] as const).map((name) => programVersion(name)).join('-'), (builder) =>
      builder.assemble(SYSTEM_IMAGE, fillSystemImage),
    ),
    cachedImage(RELEASED_COMMIT, buildReleasedImage),
  ]);
}

/** The commands of a host, and of the laptop. */
async function linkPrograms(): Promise<void> {
  const script = (name: string, words: string[]): void =>
    writeFileSync(inLab('bin', name), `#!/bin/sh\nexec ${words.map((word) => `'${word}'`).join(' ')} "$@"\n`, {
      mode: 0o755,
    });
  mkdirSync(inLab('bin'));
  for (const name of ['kubeadm', 'kubelet', 'kubectl', 'etcdctl', 'helm'] as const)
    symlinkSync(await findProgram(name), inLab('bin', name));
  for (const name of IPTABLES) symlinkSync(XTABLES, inLab('bin', name));
  symlinkSync(join(dirname(fileURLToPath(import.meta.url)), 'systemctl'), inLab('bin/systemctl'));
  script('etcd-guard', [process.execPath, TODAY.entryPoint]);
  script('load-balancer', await findHaproxy());
}

export async function prepare(): Promise<void> {
  await linkPrograms();
  mkdirSync(inLab('images'));
  const archives = [...(await findFixedImages()), (await findGuardImage()).guard];
  for (const [index, archive] of archives.entries()) symlinkSync(archive, inLab('images', `${index}.tar`));
}
