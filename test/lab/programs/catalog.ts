export interface Release {
  url: string;
  /** Holds the SHA-256 alone, or `sha256sum` lines. */
  checksumUrl: string;
  /** A .tar.gz with the programs one folder deep. Otherwise the download is the program itself. */
  archive: boolean;
  /** The archive has no folder. */
  flat?: boolean;
}

export interface Package {
  /** Its name on conda-forge, and in the cache. */
  name: string;
  programs: readonly string[];
  defaultVersion: string;
  /** The variable that selects another version. */
  variable?: string;
  /** For versions that conda-forge lacks. */
  debian?: Record<string, { suite: string; packages: string[] }>;
  /** The makers' own download. */
  release(program: string, version: string, architecture: string): Release;
}

function kubernetesRelease(program: string, version: string, architecture: string): Release {
  const url = `https://dl.k8s.io/release/v${version}/bin/linux/${architecture}/${program}`;
  return { url, checksumUrl: `${url}.sha256`, archive: false };
}

export const PACKAGES = [
  {
    name: 'etcd',
    programs: ['etcd', 'etcdctl'],
    defaultVersion: '3.5.16',
    variable: 'LAB_ETCD_VERSION',
    debian: {
      '3.5.16': { suite: 'trixie', packages: ['etcd-server', 'etcd-client'] },
      '3.5.30': { suite: 'forky', packages: ['etcd-server', 'etcd-client'] },
    },
    release(_program, version, architecture) {
      const folder = `https://github.com/etcd-io/etcd/releases/download/v${version}`;
      const url = `${folder}/etcd-v${version}-linux-${architecture}.tar.gz`;
      return { url, checksumUrl: `${folder}/SHA256SUMS`, archive: true };
    },
  },
  {
    name: 'kubernetes-server',
    programs: ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy', 'kubelet', 'kubeadm'],
    defaultVersion: '1.34.3',
    variable: 'LAB_KUBERNETES_VERSION',
    release: kubernetesRelease,
  },
  { name: 'kubernetes-client', programs: ['kubectl'], defaultVersion: '1.34.3', release: kubernetesRelease },
  {
    name: 'kubernetes-helm',
    programs: ['helm'],
    defaultVersion: '4.2.0',
    release(_program, version, architecture) {
      const url = `https://get.helm.sh/helm-v${version}-linux-${architecture}.tar.gz`;
      return { url, checksumUrl: `${url}.sha256sum`, archive: true };
    },
  },
  {
    name: 'coredns',
    programs: ['coredns'],
    defaultVersion: '1.8.4',
    release(_program, version, architecture) {
      const url = `https://github.com/coredns/coredns/releases/download/v${version}/coredns_${version}_linux_${architecture}.tgz`;
      return { url, checksumUrl: `${url}.sha256`, archive: true, flat: true };
    },
  },
] as const satisfies readonly Package[];

export type ProgramName = (typeof PACKAGES)[number]['programs'][number];

const VERSION_ARGUMENTS: Record<string, string[]> = {
  etcdctl: ['version'],
  helm: ['version', '--short'],
  kubeadm: ['version', '--output=short'],
  kubectl: ['version', '--client'],
};

export function versionArguments(program: string): string[] {
  return VERSION_ARGUMENTS[program] ?? ['--version'];
}
