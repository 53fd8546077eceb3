import type { Library } from './libraries.js';

export interface Release {
  version: string;
  description: string;
}

export interface Download {
  /** As Go names it. */
  arch: string;
  uri: string;
  sha256: string;
}

/** CycloneDX 1.5. */
export function sbomOf({ version }: Release, sha256: string, node: Library, libraries: Library[]): object {
  const component = (type: string, purl: string, { name, version, license }: Library): object => ({
    type,
    name,
    version,
    purl,
    licenses: typeof license === 'string' ? [{ expression: license }] : undefined,
  });
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: {
      component: { type: 'application', name: 'etcd-guard', version, hashes: [{ alg: 'SHA-256', content: sha256 }] },
    },
    components: [
      component('platform', `pkg:generic/node@${node.version}`, node),
      ...libraries.map((each) =>
        component('library', `pkg:npm/${each.name.replace('@', '%40')}@${each.version}`, each),
      ),
    ],
  };
}

export function krewManifestOf({ version, description }: Release, downloads: Download[]): object {
  return {
    apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
    kind: 'Plugin',
    metadata: { name: 'etcd-guard' },
    spec: {
      version: `v${version}`,
      shortDescription: 'Check and retire etcd members safely',
      description: `${description}.`,
      platforms: downloads.map(({ arch, uri, sha256 }) => ({
        selector: { matchLabels: { os: 'linux', arch } },
        uri,
        sha256,
        bin: 'etcd-guard',
      })),
    },
  };
}
