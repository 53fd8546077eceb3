import type { V1Container, V1PodSpec, V1Volume } from '@kubernetes/client-node';
import type { Credentials } from '../core/model.js';
import { isEtcdImage, PASSWORD_VARIABLE, removesMemberOnStop } from '../core/profiles/stateful-set.js';

/** Reads what a Pod's spec says of the etcd in it. Charts give etcd's settings as flags, as variables, or inside a script. */

const CLIENT_PORT = 2379;
/** Only a server takes these. A client's container may well have etcd's image, and its endpoints. */
const SERVER_SETTINGS = ['listen-client-urls', 'advertise-client-urls', 'listen-peer-urls', 'initial-cluster'];

export function envOf(container: V1Container | undefined, name: string): string | undefined {
  return container?.env?.findLast((variable) => variable.name === name)?.value;
}

function commandOf({ command = [], args = [] }: V1Container): string {
  return [...command, ...args].join(' ');
}

/** `--trusted-ca-file=X`, `--trusted-ca-file X`, or the variable `ETCD_TRUSTED_CA_FILE`. A flag with no value is `true`. */
export function settingOf(container: V1Container, name: string): string | undefined {
  const flag = new RegExp(`(?:^|\\s)--${name}(?:[= ]["']?([^\\s"'\\\\-][^\\s"'\\\\]*)|(?=\\s|$))`).exec(
    commandOf(container),
  );
  return flag ? (flag[1] ?? 'true') : envOf(container, `ETCD_${name.toUpperCase().replaceAll('-', '_')}`);
}

function likeness(container: V1Container): number {
  const isServer = SERVER_SETTINGS.some((name) => settingOf(container, name) !== undefined);
  return 2 * Number(isServer) + Number(container.name === 'etcd') + Number(isEtcdImage(container.image ?? ''));
}

/** The container that runs etcd, among sidecars. Undefined if none looks like it. */
export function etcdContainerOf(spec: V1PodSpec | undefined): V1Container | undefined {
  return spec?.containers.filter((each) => likeness(each) > 0).sort((a, b) => likeness(b) - likeness(a))[0];
}

export function hasRemovingHook(spec: V1PodSpec | undefined): boolean {
  return (spec?.containers ?? []).some((container) =>
    removesMemberOnStop(container.lifecycle?.preStop?.exec?.command?.join(' ') ?? '', (name) => envOf(container, name)),
  );
}

export function clientPortOf(container: V1Container): number {
  const listening = /:(\d{1,5})(?:,|$)/.exec(settingOf(container, 'listen-client-urls') ?? '')?.[1];
  const named = container.ports?.find(({ name }) => name?.includes('client'))?.containerPort;
  const port = Number(listening ?? named);
  return port > 0 && port < 65536 ? port : CLIENT_PORT;
}

export function hasAutoTls(container: V1Container): boolean {
  return settingOf(container, 'auto-tls') === 'true';
}

/** Both, where its settings are in a file or a ConfigMap that we do not read. */
export function schemesOf(container: V1Container): ('http' | 'https')[] {
  const urls = settingOf(container, 'advertise-client-urls') ?? settingOf(container, 'listen-client-urls');
  if (urls?.includes('https:') || settingOf(container, 'cert-file') || hasAutoTls(container)) return ['https'];
  const isElsewhere = settingOf(container, 'config-file') ?? container.envFrom ?? commandOf(container);
  return urls === undefined && isElsewhere ? ['http', 'https'] : ['http'];
}

/** The volume that a path is on, and the path within it. */
function placeOf(
  spec: V1PodSpec,
  container: V1Container,
  path: string,
): { volume?: V1Volume; file: string } | undefined {
  const [mount] = (container.volumeMounts ?? [])
    .map((each) => ({ ...(each as Required<typeof each>), root: each.mountPath.replace(/\/$/, '') }))
    .filter(({ root }) => path === root || path.startsWith(`${root}/`))
    .sort((a, b) => b.root.length - a.root.length);
  if (!mount) return undefined;
  const file = [mount.subPath, path.slice(mount.root.length + 1)].filter(Boolean).join('/');
  return { volume: spec.volumes?.find(({ name }) => name === mount.name), file };
}

/** The Secret and key that a file in the container comes from. */
function secretAt(
  spec: V1PodSpec,
  container: V1Container,
  path: string | undefined,
): { name: string; key: string } | undefined {
  const { volume, file = '' } = (path === undefined ? undefined : placeOf(spec, container, path)) ?? {};
  const sources = volume?.secret
    ? [{ name: volume.secret.secretName, items: volume.secret.items }]
    : (volume?.projected?.sources ?? []).flatMap(({ secret }) => secret ?? []);
  const listed = sources.flatMap(({ name, items }) => {
    const key = items?.find((item) => item.path === file)?.key;
    return key === undefined ? [] : { name, key };
  });
  const [{ name, key } = { name: sources.find(({ items }) => !items)?.name, key: file }] = listed;
  return name === undefined ? undefined : { name, key };
}

function loginOf(spec: V1PodSpec, container: V1Container): Credentials['auth'] {
  const variable = container.env?.find(({ name }) => name === PASSWORD_VARIABLE)?.valueFrom?.secretKeyRef;
  const secret = variable ?? secretAt(spec, container, envOf(container, `${PASSWORD_VARIABLE}_FILE`));
  return secret && { secretName: secret.name, passwordKey: secret.key };
}

/** A client's own files where the Pod has some. Otherwise the server's, which charts issue for both uses. */
function tlsOf(spec: V1PodSpec, container: V1Container): Credentials['tls'] {
  const find = (variable: string, ...settings: string[]): ReturnType<typeof secretAt> =>
    [envOf(container, variable), ...settings.map((name) => settingOf(container, name))]
      .map((path) => secretAt(spec, container, path))
      .find(Boolean);
  const ca = find('ETCDCTL_CACERT', 'trusted-ca-file', 'backup-restore-ca-cert-bundle-path');
  const cert = find('ETCDCTL_CERT', 'etcd-client-cert-path', 'cert-file');
  const key = find('ETCDCTL_KEY', 'etcd-client-key-path', 'key-file');
  if (!cert || key?.name !== cert.name) return undefined;
  const caSecretName = ca && ca.name !== cert.name ? ca.name : undefined;
  return { secretName: cert.name, caSecretName, caKey: ca?.key, certKey: cert.key, keyKey: key.key };
}

/** The Secrets that would open this etcd, going by what its own Pods are given. */
export function credentialsOf(spec: V1PodSpec, container: V1Container): Credentials {
  return { auth: loginOf(spec, container), tls: tlsOf(spec, container) };
}

/** Its data goes with the Pod: it is on an emptyDir, or on no volume in a StatefulSet that has no claims. */
export function losesDataWithPod(spec: V1PodSpec, container: V1Container, claims: string[]): boolean {
  const dataDir = settingOf(container, 'data-dir');
  const place = dataDir === undefined ? undefined : placeOf(spec, container, dataDir);
  const isLasting = ({ persistentVolumeClaim, hostPath, nfs, csi }: V1Volume): boolean =>
    (persistentVolumeClaim ?? hostPath ?? nfs ?? csi) !== undefined;
  if (place) return place.volume !== undefined && !claims.includes(place.volume.name) && !isLasting(place.volume);
  return claims.length === 0 && !(spec.volumes ?? []).some(isLasting);
}
