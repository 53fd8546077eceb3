import { existsSync, statfsSync } from 'node:fs';
import { hostname } from 'node:os';
import { parseEnv } from 'node:util';
import * as z from 'zod';
import type { CertificateFile, Profile } from '../core/profiles/profile.js';
import type { LocalMember } from '../core/recovery.js';
import { readText } from '../runtime/text.js';
import { parseYaml } from '../runtime/yaml.js';

const container = z.object({
  image: z.string(),
  command: z.array(z.string()).default([]),
  args: z.array(z.string()).default([]),
});
const manifestSchema = z.object({ spec: z.object({ containers: z.tuple([container], z.unknown()) }) });

function readManifest(path: string): z.output<typeof container> {
  try {
    return manifestSchema.parse(parseYaml(readText(path))).spec.containers[0];
  } catch (error) {
    const cause = error instanceof z.ZodError ? 'it is no Pod with a container' : error;
    throw new Error(`cannot read etcd's manifest ${path}`, { cause });
  }
}

/** What etcd is started with. `flag` takes the name of one of its flags. */
interface EtcdSettings {
  file: string;
  flag: (name: string) => string | undefined;
  image?: string;
  version?: string;
}

function settingsOfPod(file: string, root: string): EtcdSettings {
  const { image, command, args } = readManifest(root + file);
  const words = [...command, ...args].map((word) => (word.includes('=') ? word : `${word}=true`));
  return {
    file,
    flag: (name) => words.findLast((word) => word.startsWith(`--${name}=`))?.slice(name.length + 3),
    image,
    version: /:v?(\d+\.\d+\.\d+)[^/]*$/.exec(image.replace(/@.*/, ''))?.[1],
  };
}

function settingsOfService(file: string, root: string): EtcdSettings {
  const text = readText(root + file);
  const variables = parseEnv(text) as Partial<Record<string, string>>;
  return {
    file,
    flag: (name) => variables[`ETCD_${name.toUpperCase().replaceAll('-', '_')}`],
    // Only a comment at its top has the version.
    version: /^#.* etcd v?(\d+\.\d+\.\d+)/.exec(text)?.[1],
  };
}

function settingsOn({ etcdEnvFile, etcdManifest }: Profile, root: string): EtcdSettings | undefined {
  if (etcdManifest !== undefined && existsSync(root + etcdManifest)) return settingsOfPod(etcdManifest, root);
  return etcdEnvFile !== undefined && existsSync(root + etcdEnvFile) ? settingsOfService(etcdEnvFile, root) : undefined;
}

function freeBytesAt(path: string): number {
  // etcd runs as root, which may use the blocks that are reserved.
  const { bfree, bsize } = statfsSync(path);
  return bfree * bsize;
}

function certificateFilesIn(settings: EtcdSettings | undefined): CertificateFile[] {
  const files = [
    { kind: 'server', path: settings?.flag('cert-file') },
    { kind: 'peer', path: settings?.flag('peer-cert-file') },
  ] as const;
  return files.flatMap(({ kind, path }) => (path === undefined ? [] : { kind, path }));
}

/** The member on this host, by its files. `root` stands in for `/`. `firstPeers` were its peers when it joined. */
export function localMember(
  profile: Profile,
  root = '',
): (LocalMember & { firstPeers: string[]; certificateFiles: CertificateFile[] }) | undefined {
  const settings = settingsOn(profile, root);
  const flag = (name: string): string | undefined => settings?.flag(name);
  const dataDir = flag('data-dir')?.replace(/\/+$/, '') ?? profile.etcdDataDir;
  const hasData = existsSync(`${root}${dataDir}/member/snap/db`);
  if (!settings && !hasData) return undefined;
  return {
    name: flag('name') ?? hostname(),
    peerURL: flag('initial-advertise-peer-urls')?.split(',')[0],
    metricsUrl: flag('listen-metrics-urls')?.split(',')[0],
    firstPeers: (flag('initial-cluster')?.split(',') ?? []).map((entry) => entry.replace(/^[^=]*=/, '')),
    image: settings?.image,
    version: settings?.version,
    forcedBy: flag('force-new-cluster') === 'true' ? settings?.file : undefined,
    dataDir,
    hasData,
    freeBytes: hasData ? freeBytesAt(`${root}${dataDir}/member`) : undefined,
    certificateFiles: certificateFilesIn(settings),
  };
}
