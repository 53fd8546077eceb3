import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { existsSync, readFileSync } from 'node:fs';
import type https from 'node:https';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { z } from 'zod';
import { PROFILES } from '../core/profiles/detection.js';
import { decodeText } from '../core/saved-text.js';
import { ExecPlugin, type Surroundings } from './exec-plugin.js';
import {
  checked,
  type ClusterEntry,
  clusterSchema,
  contextSchema,
  type KubeconfigFile,
  readKubeconfigFile,
  type UserEntry,
  userSchema,
} from './kubeconfig-file.js';

export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
  /** Stands in for `/` when looking for this host's own files. */
  hostRoot?: string;
}

const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** The files that kubectl would read, or else a control-plane host's own. Empty in a Pod, and where there is none. */
export function kubeconfigPaths({ kubeconfig, hostRoot = '' }: KubeconfigChoice, { env }: Surroundings): string[] {
  if (kubeconfig) return [kubeconfig];
  if (env.KUBECONFIG) return [...new Set(env.KUBECONFIG.split(delimiter))].filter((path) => existsSync(path));
  const home = env.HOME ?? env.USERPROFILE;
  const own = home ? [join(home, '.kube', 'config')] : [];
  const hosts = env.KUBERNETES_SERVICE_HOST ? [] : PROFILES.map(({ adminKubeconfig }) => hostRoot + adminKubeconfig);
  return [...own, ...hosts].filter((path) => existsSync(path)).slice(0, 1);
}

/** As in kubectl, the first file that has the name wins, and its relative paths start from its own folder. */
function entryOf<T>(
  files: KubeconfigFile[],
  kind: 'cluster' | 'user' | 'context',
  name: string,
  schema: z.ZodType<T>,
): { entry: T; locate: (path: string | undefined) => string | undefined } {
  const list = `${kind}s` as const;
  for (const file of files) {
    const index = file[list].findIndex((candidate) => candidate.name === name);
    if (index < 0) continue;
    return {
      entry: checked(schema, file[list][index]?.[kind], file.path, [list, index, kind]),
      locate: (path) => path && resolve(dirname(file.path), path),
    };
  }
  const known = files.flatMap((file) => file[list].flatMap((each) => each.name ?? []));
  throw new Error(`the kubeconfig has no ${kind} ${JSON.stringify(name)}; it has ${known.join(', ') || 'none'}`);
}

/** What client-node leaves out of a user: `tokenFile`, groups to impersonate, and a full credential plugin. */
class UserConfig extends KubeConfig {
  constructor(
    private readonly entry: UserEntry,
    private readonly plugin: ExecPlugin | undefined,
  ) {
    super();
  }

  override async applyToHTTPSOptions(options: https.RequestOptions): Promise<void> {
    const { tokenFile, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra } = this.entry;
    const issued = await this.plugin?.credential();
    const token = issued?.token ?? (tokenFile && decodeText(readFileSync(tokenFile)).trim());
    if (issued?.clientCertificateData)
      [options.cert, options.key] = [issued.clientCertificateData, issued.clientKeyData ?? undefined];
    options.headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(uid && { 'Impersonate-Uid': uid }),
      ...(groups.length > 0 && { 'Impersonate-Group': groups }),
      ...Object.fromEntries(
        Object.entries(extra).map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
      ),
    };
    await super.applyToHTTPSOptions(options);
  }
}

function configFor(
  name: string,
  userName: string,
  cluster: ClusterEntry,
  user: UserEntry,
  surroundings: Surroundings,
): KubeConfig {
  const config = new UserConfig(user, user.exec && new ExecPlugin(user.exec, cluster, surroundings));
  config.loadFromOptions({
    currentContext: name,
    contexts: [{ name, cluster: name, user: userName }],
    clusters: [
      {
        name,
        server: cluster.server,
        caFile: cluster['certificate-authority'],
        caData: cluster['certificate-authority-data'],
        // client-node takes a plain HTTP server, such as kubectl proxy, only with this set.
        skipTLSVerify: cluster['insecure-skip-tls-verify'] || cluster.server.startsWith('http:'),
        tlsServerName: cluster['tls-server-name'],
        proxyUrl: cluster['proxy-url'],
      },
    ],
    users: [
      {
        name: userName,
        certFile: user['client-certificate'],
        certData: user['client-certificate-data'],
        keyFile: user['client-key'],
        keyData: user['client-key-data'],
        token: user.tokenFile ? undefined : user.token,
        username: user.username,
        password: user.password,
        impersonateUser: user.as,
        authProvider: user['auth-provider'],
      },
    ],
  });
  return config;
}

function inCluster({ context, hostRoot = '' }: KubeconfigChoice, { env }: Surroundings): KubeConfig {
  if (!env.KUBERNETES_SERVICE_HOST || !existsSync(hostRoot + SERVICE_ACCOUNT_TOKEN) || context)
    throw new Error(
      env.KUBECONFIG
        ? `no file of KUBECONFIG exists (${env.KUBECONFIG})`
        : 'there is no kubeconfig; name one with --kubeconfig or KUBECONFIG',
    );
  const config = new KubeConfig();
  config.loadFromCluster(hostRoot);
  return config;
}

/** Never falls back on localhost:8080, as kubectl would. */
export function loadKubeconfig(choice: KubeconfigChoice, surroundings: Surroundings = { env: {} }): KubeConfig {
  const files = kubeconfigPaths(choice, surroundings).map(readKubeconfigFile);
  if (files.length === 0) return inCluster(choice, surroundings);
  const name = [choice.context, ...files.map((file) => file['current-context'])].find(Boolean);
  if (name === undefined)
    throw new Error(
      `the kubeconfig ${files.map(({ path }) => path).join(', ')} has no current-context; name one with --context`,
    );
  const context = entryOf(files, 'context', name, contextSchema).entry;
  const cluster = entryOf(files, 'cluster', context.cluster, clusterSchema);
  const { entry: user, locate } =
    context.user === undefined
      ? { entry: userSchema.parse({}), locate: cluster.locate }
      : entryOf(files, 'user', context.user, userSchema);
  const { exec } = user;
  return configFor(
    name,
    context.user ?? 'anonymous',
    { ...cluster.entry, 'certificate-authority': cluster.locate(cluster.entry['certificate-authority']) },
    {
      ...user,
      'client-certificate': locate(user['client-certificate']),
      'client-key': locate(user['client-key']),
      tokenFile: locate(user.tokenFile),
      // A bare name is looked up on PATH.
      exec: exec && {
        ...exec,
        command: (/[/\\]/.test(exec.command) ? locate(exec.command) : undefined) ?? exec.command,
      },
    },
    surroundings,
  );
}
