import { cpSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { runCommand, succeed } from '../../lab/index.js';
import { ROOT } from '../support/tools.js';

export const BASE_IMAGE = 'localhost/base:test';
export const GUARD_IMAGE = 'localhost/etcd-guard:test';

export interface NpmCache {
  folder: string;
  registry: string;
}

/** Copies a program, and the libraries that it loads, into an image's file system. */
export async function addProgram(root: string, program: string, place = program): Promise<void> {
  const libraries = (await runCommand('ldd', [program])).stdout.match(/\/\S+(?= \(0x)/g) ?? [];
  cpSync(realpathSync(program), join(root, resolve(place)));
  for (const file of libraries) cpSync(realpathSync(file), join(root, resolve(file)));
}

/** Builds images in the folder `work`, with no registry and no network. Each method gives the path of an archive. */
export class ImageBuilder {
  constructor(private readonly work: string) {}

  /** An image of what `fill` puts in its root. It only sleeps, so it can be the Pods' sandbox image too. */
  async assemble(image: string, fill: (root: string) => Promise<void>, environment: string[] = []): Promise<string> {
    const container = (await this.buildah('from', 'scratch')).trim();
    const root = (await this.buildah('mount', container)).trim();
    for (const folder of ['usr/local/bin', 'tmp', 'proc', 'root']) mkdirSync(join(root, folder), { recursive: true });
    await fill(root);
    const variables = ['PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin', ...environment].map((entry) => `--env=${entry}`);
    await this.buildah('config', ...variables, '--cmd=sleep infinity', container);
    await this.buildah('commit', '--rm', '--quiet', container, image);
    return this.save(image);
  }

  /** Node.js, npm and a shell. */
  buildBase(nodePath: string, registry: string): Promise<string> {
    const node = realpathSync(nodePath);
    const npm = ['offline=true', 'update_notifier=false', 'logs_max=0', 'cache=/npm-cache', `registry=${registry}`];
    const fill = async (root: string): Promise<void> => {
      for (const program of [node, '/bin/sh', '/bin/sleep', '/usr/bin/env']) await addProgram(root, program);
      cpSync(join(dirname(node), '../lib/node_modules/npm'), join(root, 'usr/local/lib/npm'), { recursive: true });
      symlinkSync(node, join(root, 'usr/local/bin/node'));
      symlinkSync('../lib/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
    };
    return this.assemble(
      BASE_IMAGE,
      fill,
      npm.map((setting) => `npm_config_${setting}`),
    );
  }

  /** A checkout's own Dockerfile, on the base. */
  async buildGuard(npmCache: NpmCache, image = GUARD_IMAGE, checkout = ROOT): Promise<string> {
    await this.buildah(
      ...['build', '--isolation=chroot', '--pull-never', `--build-arg=BASE_IMAGE=${BASE_IMAGE}`],
      ...[`--volume=${npmCache.folder}:/npm-cache`, `--tag=${image}`, checkout],
    );
    return this.save(image);
  }

  async load(archive: string): Promise<void> {
    await this.buildah('pull', '--quiet', `docker-archive:${archive}`);
  }

  /** The guard image's file system and configuration. */
  async open(): Promise<{ root: string; config: any }> {
    const container = (await this.buildah('from', '--pull-never', GUARD_IMAGE)).trim();
    const { OCIv1 } = JSON.parse(await this.buildah('inspect', '--type=image', GUARD_IMAGE));
    return { root: (await this.buildah('mount', container)).trim(), config: OCIv1.config };
  }

  /** Runs a command in the guard's image, as its user and with its PATH. */
  async run(command: string[]): Promise<string> {
    const container = (await this.buildah('from', '--pull-never', GUARD_IMAGE)).trim();
    return this.buildah('run', '--isolation=chroot', container, '--', ...command);
  }

  private async save(image: string): Promise<string> {
    const archive = join(this.work, `${image.replace(/\W/g, '-')}.tar`);
    await this.buildah('push', '--quiet', image, `docker-archive:${archive}:${image}`);
    return archive;
  }

  private buildah(...args: string[]): Promise<string> {
    const storage = [`--root=${this.work}/storage`, `--runroot=${this.work}/run`, '--storage-driver=vfs'];
    const options = { env: { PATH: process.env.PATH, HOME: this.work }, timeoutMs: 600_000 };
    return succeed(
      runCommand('unshare', ['--net', '--mount', 'buildah', ...storage, ...args], options),
      `buildah ${args[0]}`,
    );
  }
}
