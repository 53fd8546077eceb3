import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { exportCluster } from '@kubernetes/client-node/dist/config_types.js';
import { existsSync } from 'node:fs';
import type https from 'node:https';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { readText } from '../runtime/text.js';
import { parseYaml } from '../runtime/yaml.js';
import { type ExecCredential, ExecPlugin, execSchema, type ProcessFacts } from './exec-plugin.js';
import { type KubeconfigChoice, kubeconfigPaths } from './kubeconfig-paths.js';
import { describeIssue, listOf, parseObject } from './objects.js';
import { OidcLogin } from './oidc.js';

const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** What client-node leaves out of a user. Keys that kubectl does not know are ignored, as it ignores them. */
const extrasSchema = z.object({
  token: z.string('expected text').optional(),
  tokenFile: z.string().optional(),
  'as-uid': z.string().optional(),
  'as-groups': z.array(z.string()).default([]),
  'as-user-extra': z.record(z.string(), z.array(z.string())).default({}),
  exec: execSchema.optional(),
  'auth-provider': z
    .object({ name: z.string(), config: z.object({ 'id-token': z.string().optional() }).optional() })
    .optional(),
});

const entries = listOf(
  z.looseObject({ name: z.unknown().optional(), cluster: z.unknown().optional(), user: z.unknown().optional() }),
);
const fileSchema = z.looseObject({ clusters: entries, users: entries });

/** Every value was read as text, and one that is empty counts as left out. */
function typed(key: string, value: unknown): unknown {
  if (value === null || (value === '' && !/^\d+$/.test(key))) return undefined;
  if (['insecure-skip-tls-verify', 'provideClusterInfo'].includes(key))
    return z.stringbool(`${key}: expected true or false`).parse(value);
  return typeof value === 'string' && ['server', 'token'].includes(key) ? value.trim() : value;
}

function loadFile(path: string): { config: KubeConfig; raw: z.output<typeof fileSchema>; path: string } {
  try {
    const text = JSON.stringify(parseObject(fileSchema, parseYaml(readText(path)) ?? {}, 'the file'), typed);
    const config = new KubeConfig();
    // One broken cluster must not lock out the others.
    config.loadFromString(text, { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(resolve(dirname(path)));
    return { config, raw: fileSchema.parse(JSON.parse(text)), path };
  } catch (cause) {
    throw new Error(`cannot read the kubeconfig ${path}`, {
      cause: cause instanceof z.ZodError ? describeIssue(cause) : cause,
    });
  }
}

/** Adds `tokenFile`, impersonated groups, and a credential plugin that gets a terminal and a deadline. */
class UserConfig extends KubeConfig {
  constructor(
    private readonly extras: z.output<typeof extrasSchema>,
    private readonly plugin: { credential(): Promise<ExecCredential> } | undefined,
  ) {
    super();
  }

  override async applyToHTTPSOptions(options: https.RequestOptions): Promise<void> {
    const { tokenFile, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra } = this.extras;
    const issued = await this.plugin?.credential();
    const token = issued?.token ?? (tokenFile && readText(tokenFile).trim());
    if (issued?.clientCertificateData) {
      options.cert = issued.clientCertificateData;
      options.key = issued.clientKeyData ?? undefined;
    }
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

/** As in kubectl, the first file that has the name wins. */
function firstNamed<T extends { name: string }>(kind: string, name: string, lists: T[][]): T {
  const all = lists.flat();
  const entry = all.find((each) => each.name === name);
  if (entry) return entry;
  const known = all.map((each) => each.name).join(', ') || 'none';
  throw new Error(`the kubeconfig has no ${kind} ${JSON.stringify(name)}; it has ${known}`);
}

function extrasOf({ raw }: ReturnType<typeof loadFile>, userName: string): z.output<typeof extrasSchema> {
  const user = raw.users.find((each) => each.name === userName)?.user;
  return parseObject(extrasSchema, user ?? {}, `the kubeconfig's user ${userName}`);
}

function noKubeconfig({ KUBECONFIG }: ProcessFacts['env']): Error {
  return new Error(
    KUBECONFIG
      ? `no file of KUBECONFIG exists (${KUBECONFIG})`
      : 'there is no kubeconfig; name one with --kubeconfig or KUBECONFIG',
  );
}

function inCluster({ context, hostRoot = '' }: KubeconfigChoice, { env }: ProcessFacts): KubeConfig {
  if (!env.KUBERNETES_SERVICE_HOST || !existsSync(hostRoot + SERVICE_ACCOUNT_TOKEN) || context) throw noKubeconfig(env);
  const config = new KubeConfig();
  config.loadFromCluster(hostRoot);
  return config;
}

export function contextNames(choice: KubeconfigChoice, caller: ProcessFacts): string[] {
  const paths = kubeconfigPaths(choice, caller);
  if (paths.length === 0) throw noKubeconfig(caller.env);
  const contexts = paths.flatMap((path) => loadFile(path).config.contexts);
  if (contexts.length === 0) throw new Error(`the kubeconfig ${paths.join(', ')} has no contexts`);
  return [...new Set(contexts.map(({ name }) => name))];
}

/** Never falls back on localhost:8080, as kubectl would. */
export function loadKubeconfig(choice: KubeconfigChoice, caller: ProcessFacts = { env: {} }): KubeConfig {
  const paths = kubeconfigPaths(choice, caller);
  if (paths.length === 0) return inCluster(choice, caller);
  const files = paths.map(loadFile);
  const name = [choice.context, ...files.map(({ config }) => config.currentContext)].find(Boolean);
  if (name === undefined)
    throw new Error(`the kubeconfig ${paths.join(', ')} has no current-context; name one with --context`);
  const all = <K extends keyof KubeConfig>(key: K): KubeConfig[K][] => files.map(({ config }) => config[key]);
  const context = firstNamed('context', name, all('contexts'));
  const cluster = firstNamed('cluster with a server named', context.cluster, all('clusters'));
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server))
    throw new Error(`the kubeconfig's cluster ${cluster.name}: server: expected a URL such as https://10.0.0.1:6443`);
  const user = context.user ? firstNamed('user', context.user, all('users')) : { name: 'anonymous' };
  const home = files.find(({ config }) => config.users.includes(user));
  const locate = (path: string): string => resolve(dirname(home?.path ?? ''), path);
  const { exec, tokenFile, ...extras } = home ? extrasOf(home, user.name) : extrasSchema.parse({});
  const savedToken = (): string | undefined =>
    home && extrasOf(loadFile(home.path), user.name)['auth-provider']?.config?.['id-token'];
  const oidc =
    extras['auth-provider']?.name === 'oidc' ? new OidcLogin(savedToken, { paths, context: name }, caller) : undefined;
  // A bare name is looked up on PATH.
  const command = (given: string): string => (/[/\\]/.test(given) ? locate(given) : given);
  const { cluster: info } = exportCluster(cluster) as { cluster: object };
  const plugin = exec && new ExecPlugin({ ...exec, command: command(exec.command) }, info, caller);
  const config = new UserConfig({ ...extras, tokenFile: tokenFile && locate(tokenFile) }, plugin ?? oidc);
  config.loadFromOptions({
    currentContext: name,
    contexts: [{ ...context, user: user.name }],
    // client-node takes a plain HTTP server, such as kubectl proxy, only with this set.
    clusters: [{ ...cluster, skipTLSVerify: cluster.skipTLSVerify || cluster.server.startsWith('http:') }],
    users: [
      {
        ...user,
        ...(oidc && { authProvider: undefined }),
        exec: undefined,
        token: tokenFile ? undefined : extras.token,
      },
    ],
  });
  return config;
}
