import { cpSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { succeed, type Site } from '../../lab/index.js';
import { ROOT } from '../support/tools.js';

export const BASE_IMAGE = 'localhost/base:test';
export const GUARD_IMAGE = 'localhost/etcd-guard:test';

const WORK = '/var/tmp/images';

export interface Ingredients {
  node: string;
  npmCache: { folder: string; registry: string };
}

/** Builds images with no registry and no network. */
export class ImageBuilder {
  constructor(
    private readonly site: Site,
    private readonly ingredients: Ingredients,
  ) {
    const policy = { default: [{ type: 'insecureAcceptAnything' }] };
    cpSync(site.write('policy.json', JSON.stringify(policy)), '/etc/containers/policy.json');
  }

  /** Node.js, npm and a shell. It only sleeps, so it is also the Pods' sandbox image. */
  async buildBase(): Promise<string> {
    const container = (await this.buildah('from', 'scratch')).trim();
    const root = (await this.buildah('mount', container)).trim();
    const node = realpathSync(this.ingredients.node);
    for (const program of [node, '/bin/sh', '/bin/sleep', '/usr/bin/env']) {
      const libraries = (await succeed(this.site.run('ldd', [program]), 'ldd')).match(/\/\S+(?= \(0x)/g) ?? [];
      for (const file of [program, ...libraries]) cpSync(realpathSync(file), join(root, resolve(file)));
    }
    const npm = join(dirname(node), '../lib/node_modules/npm');
    cpSync(npm, join(root, 'usr/local/lib/npm'), { recursive: true });
    for (const folder of ['usr/local/bin', 'tmp', 'root']) mkdirSync(join(root, folder), { recursive: true });
    symlinkSync(node, join(root, 'usr/local/bin/node'));
    symlinkSync('../lib/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
    const environment = [
      'PATH=/usr/local/bin:/usr/bin:/bin',
      'npm_config_offline=true',
      'npm_config_update_notifier=false',
      'npm_config_logs_max=0',
      'npm_config_cache=/npm-cache',
      `npm_config_registry=${this.ingredients.npmCache.registry}`,
    ];
    await this.buildah('config', ...environment.map((entry) => `--env=${entry}`), '--cmd=sleep infinity', container);
    await this.buildah('commit', '--rm', '--quiet', container, BASE_IMAGE);
    return this.save(BASE_IMAGE);
  }

  /** The repository's own Dockerfile. */
  async buildGuard(): Promise<string> {
    await this.buildah(
      ...['build', '--isolation=chroot', '--pull-never', `--build-arg=BASE_IMAGE=${BASE_IMAGE}`],
      ...[`--volume=${this.ingredients.npmCache.folder}:/npm-cache`, `--tag=${GUARD_IMAGE}`, ROOT],
    );
    return this.save(GUARD_IMAGE);
  }

  /** The guard image's file system and configuration. */
  async open(): Promise<{ root: string; config: any }> {
    const container = (await this.buildah('from', '--pull-never', GUARD_IMAGE)).trim();
    const { OCIv1 } = JSON.parse(await this.buildah('inspect', '--type=image', GUARD_IMAGE));
    return { root: (await this.buildah('mount', container)).trim(), config: OCIv1.config };
  }

  private async save(image: string): Promise<string> {
    const archive = join(WORK, `${image.replace(/\W/g, '-')}.tar`);
    await this.buildah('push', '--quiet', image, `docker-archive:${archive}:${image}`);
    return archive;
  }

  private buildah(...args: string[]): Promise<string> {
    const storage = [`--root=${WORK}/storage`, `--runroot=${WORK}/run`, '--storage-driver=vfs'];
    return succeed(this.site.run('buildah', [...storage, ...args], { timeoutMs: 600_000 }), `buildah ${args[0]}`);
  }
}
