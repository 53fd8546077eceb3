import { parseCredentials } from '../config/config-file.js';
import type { StatefulSetSettings } from '../config/settings.js';
import { urlFor } from '../core/addresses.js';
import { MAX_MEMBERS } from '../core/limits.js';
import { CREDENTIALS_ANNOTATION } from '../core/names.js';
import type { StatefulSetSource } from '../core/ports.js';
import { type Clock, describeError } from '../core/runtime.js';
import type { EtcdAccess, Pem } from '../etcd/connections.js';
import { isForbidden } from '../kube/api-error.js';
import type { KubeApi } from '../kube/api.js';
import type { SetName } from '../kube/discovery.js';
import { isNamespaceGoing, readSecretText, readStatefulSet, type StatefulSetState } from '../kube/stateful-sets.js';
import { podDirectory } from './pod-directory.js';

/** A corrected password or a renewed certificate is in use this soon. */
const SECRET_REREAD_MS = 5000;

/** A StatefulSet that was found has only its name. One that is listed has its entry. */
export type SetEntry = SetName | StatefulSetSettings;

type Secrets = Pick<StatefulSetSettings, 'auth' | 'tls'>;

/** Reads a StatefulSet, its Pods, and the Secrets that open its etcd. */
export class KubeStatefulSetSource implements StatefulSetSource {
  /** As of the last read. */
  access: EtcdAccess = {};
  private secrets?: { access: EtcdAccess; readAt: number; granted?: string };

  constructor(
    private readonly api: KubeApi,
    private readonly entry: SetEntry,
    private readonly clock: Clock,
    private readonly zoneOf: (nodeName: string) => string | undefined,
  ) {}

  isNamespaceGoing(): Promise<boolean> {
    return isNamespaceGoing(this.api, this.entry.namespace);
  }

  async read(): ReturnType<StatefulSetSource['read']> {
    const { entry } = this;
    const state = await readStatefulSet(this.api, entry.namespace, entry.name);
    if (!state) return { pods: [], seeds: [] };
    const pods = state.pods.map((pod) => ({ ...pod, zone: this.zoneOf(pod.nodeName ?? '') }));
    const known = { set: state.set, pods, seeds: [] };
    if (pods.length > MAX_MEMBERS) return { ...known, fault: `it has more than ${MAX_MEMBERS} Pods` };
    try {
      const secrets = await this.readSecrets(state);
      const endpoints = 'endpoints' in entry ? entry.endpoints : [];
      // Whoever gives the endpoints has chosen to trust this etcd with its addresses.
      this.access = endpoints.length > 0 ? secrets : { ...secrets, directory: podDirectory(entry, state) };
      const schemes = (secrets.ca ?? secrets.cert) ? ['https'] : state.serving.schemes;
      const urls = pods.flatMap(({ ip }) =>
        ip ? schemes.map((scheme) => urlFor(scheme, ip, state.serving.port)) : [],
      );
      return { ...known, seeds: endpoints.length > 0 ? endpoints : urls };
    } catch (error) {
      return { ...known, fault: describeError(error) };
    }
  }

  private async readSecrets({ granted, serving }: StatefulSetState): Promise<EtcdAccess> {
    const { entry, secrets } = this;
    if (secrets && secrets.granted === granted && this.clock.now() - secrets.readAt < SECRET_REREAD_MS)
      return secrets.access;
    const isListed = 'auth' in entry;
    const named = isListed ? entry : parseCredentials(granted ?? '');
    const [login, tls] = await Promise.all([this.readLogin(named, isListed), this.readTls(named)]);
    // With no secret to give away, a certificate that cannot be verified is no worse than plain HTTP.
    const isUnverified = !tls.ca && (serving.hasAutoTls || (!isListed && !tls.cert && !login.login));
    const access = { ...tls, ...login, isUnverified };
    this.secrets = { access, readAt: this.clock.now(), granted };
    return access;
  }

  private async readSecret(name: string): Promise<Map<string, string> | undefined> {
    const { namespace } = this.entry;
    try {
      return await readSecretText(this.api, namespace, name);
    } catch (error) {
      throw isForbidden(error) ? new Error(`the guard may not read the Secret ${namespace}/${name}`) : error;
    }
  }

  private async readLogin({ auth }: Secrets, isListed: boolean): Promise<EtcdAccess> {
    const { namespace, name } = this.entry;
    if (!isListed && auth.secretName === undefined)
      return { whyNoLogin: `the annotation ${CREDENTIALS_ANNOTATION} names no password`, isAnonymous: true };
    const secretName = auth.secretName ?? name;
    const secret = await this.readSecret(secretName);
    const password = secret?.get(auth.passwordKey);
    if (password !== undefined) return { login: { username: auth.username, password } };
    const lack = `the Secret ${namespace}/${secretName} ${secret ? `has no key ${auth.passwordKey}` : 'does not exist'}`;
    // A Secret that nobody named is missed only if etcd asks for a password.
    if (auth.secretName === undefined) return { whyNoLogin: lack };
    throw new Error(lack);
  }

  private async readPems(secretName: string | undefined): Promise<(key: string) => Pem | undefined> {
    if (secretName === undefined) return () => undefined;
    const where = `the Secret ${this.entry.namespace}/${secretName}`;
    const secret = await this.readSecret(secretName);
    if (!secret) throw new Error(`${where} does not exist`);
    return (key) => (secret.has(key) ? { source: `${key} of ${where}`, text: secret.get(key) ?? '' } : undefined);
  }

  private async readTls({ tls }: Secrets): Promise<EtcdAccess> {
    const { secretName, caSecretName, caKey, certKey, keyKey } = tls;
    const where = (name: string): string => `the Secret ${this.entry.namespace}/${name}`;
    const [own, other] = await Promise.all([this.readPems(secretName), this.readPems(caSecretName)]);
    const access = { ca: (caSecretName === undefined ? own : other)(caKey), cert: own(certKey), key: own(keyKey) };
    if (caSecretName !== undefined && !access.ca) throw new Error(`${where(caSecretName)} has no key ${caKey}`);
    if (secretName !== undefined && !access.ca && !access.cert)
      throw new Error(`${where(secretName)} has neither ${caKey} nor ${certKey}`);
    return access;
  }
}
