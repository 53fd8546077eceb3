import type { X509Certificate } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import { commits, unlessMissing } from '../kube/api-error.js';
import { type KubeApi, STRATEGIC_PATCH } from '../kube/api.js';
import { ChangeWatch } from '../kube/change-watch.js';
import { type Pair, readCertificates, writeCertificates } from './certificate.js';

const INJECTOR_ANNOTATION = /^cert-manager\.io\/inject-/;

export interface WebhookConfiguration {
  uid: string;
  resourceVersion: string;
  /** The names under which the API server calls us. */
  hosts: string[];
  hasService: boolean;
  webhooks: { name: string; trusted: X509Certificate[] }[];
  /** cert-manager's injector owns `caBundle`. */
  injected: boolean;
}

export interface Material {
  serving: Pair;
  authorities: X509Certificate[];
  authorityKey: string;
}

export interface StoredMaterial extends Material {
  /** The Secret as it was read. Writing on top of it is a compare-and-swap. */
  object: V1Secret;
}

export interface StoreNames {
  namespace: string;
  secretName: string;
  configurationName: string;
}

const decode = (base64 = ''): string => Buffer.from(base64, 'base64').toString();
const encode = (text: string): string => Buffer.from(text).toString('base64');

/** The two objects that certificates live in: the Secret, and the webhook configuration. */
export class CertificateStore {
  readonly watches: ChangeWatch[];

  constructor(
    private readonly api: KubeApi,
    private readonly names: StoreNames,
  ) {
    this.watches = [
      new ChangeWatch(`/api/v1/namespaces/${names.namespace}/secrets`, names.secretName),
      new ChangeWatch('/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations', names.configurationName),
    ];
  }

  /** Stays the same only while the watches see neither object change. */
  get generation(): string | undefined {
    const generations = this.watches.map(({ generation }) => generation);
    return generations.includes(undefined) ? undefined : generations.join();
  }

  async readConfiguration(): Promise<WebhookConfiguration> {
    const found = await unlessMissing(
      this.api.admission.readValidatingWebhookConfiguration({ name: this.names.configurationName }),
    );
    const label = `the ValidatingWebhookConfiguration ${this.names.configurationName}`;
    if (found === undefined) throw new Error(`${label} does not exist; install the chart first`);
    const { metadata = {}, webhooks = [] } = found;
    const hosts = webhooks.flatMap(({ clientConfig: { url, service } }) => {
      if (service) return [`${service.name}.${service.namespace}.svc`];
      return url === undefined ? [] : [new URL(url).hostname.replace(/^\[|\]$/g, '')];
    });
    if (hosts.length === 0) throw new Error(`${label} has no webhooks, so it names no host to serve`);
    return {
      uid: metadata.uid ?? '',
      resourceVersion: metadata.resourceVersion ?? '',
      hosts: [...new Set(hosts)],
      hasService: webhooks.some(({ clientConfig }) => clientConfig.service),
      webhooks: webhooks.map(({ name, clientConfig }) => ({
        name,
        trusted: readCertificates(decode(clientConfig.caBundle)),
      })),
      injected: Object.keys(metadata.annotations ?? {}).some((key) => INJECTOR_ANNOTATION.test(key)),
    };
  }

  /** False when the configuration has changed since it was read. */
  writeBundle(configuration: WebhookConfiguration, authorities: readonly X509Certificate[]): Promise<boolean> {
    const caBundle = encode(writeCertificates(authorities));
    const body = {
      metadata: { resourceVersion: configuration.resourceVersion },
      webhooks: configuration.webhooks.map(({ name }) => ({ name, clientConfig: { caBundle } })),
    };
    const options = this.api.with({ headers: STRATEGIC_PATCH });
    const name = this.names.configurationName;
    return commits(this.api.admission.patchValidatingWebhookConfiguration({ name, body }, options));
  }

  async readSecret(): Promise<StoredMaterial | undefined> {
    const { namespace, secretName: name } = this.names;
    const object = await unlessMissing(this.api.core.readNamespacedSecret({ namespace, name }));
    if (!object) return undefined;
    return {
      object,
      serving: { cert: decode(object.data?.['tls.crt']), key: decode(object.data?.['tls.key']) },
      authorities: readCertificates(decode(object.data?.['ca.crt'])),
      authorityKey: decode(object.data?.['ca.key']),
    };
  }

  /** False when another replica wrote first. */
  writeSecret(material: Material, over: StoredMaterial | undefined, owner: WebhookConfiguration): Promise<boolean> {
    const data = {
      'ca.crt': encode(writeCertificates(material.authorities)),
      'ca.key': encode(material.authorityKey),
      'tls.crt': encode(material.serving.cert),
      'tls.key': encode(material.serving.key),
    };
    const { namespace, secretName: name } = this.names;
    const { core } = this.api;
    const base = over?.object ?? this.emptySecret(owner);
    const body = { ...(base as object), data: { ...base.data, ...data } };
    return commits(
      over ? core.replaceNamespacedSecret({ namespace, name, body }) : core.createNamespacedSecret({ namespace, body }),
    );
  }

  /** Helm does not know this Secret. With an owner, it is collected when the chart is uninstalled. */
  private emptySecret(owner: WebhookConfiguration): V1Secret {
    const { secretName, configurationName: name } = this.names;
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const kind = 'ValidatingWebhookConfiguration';
    const ownerReferences = [{ apiVersion, kind, name, uid: owner.uid }];
    const labels = { 'app.kubernetes.io/name': 'etcd-guard' };
    return { type: 'kubernetes.io/tls', metadata: { name: secretName, labels, ownerReferences } };
  }
}
