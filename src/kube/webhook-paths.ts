import type { V1ValidatingWebhook, V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import { secretIn, withSecret } from '../core/secret-path.js';
import { commits, unlessConflict, unlessMissing } from './api-error.js';
import { JSON_PATCH, type KubeApi, STRATEGIC_PATCH } from './api.js';
import { ChangeWatch } from './change-watch.js';

const FIELD_MANAGER = 'etcd-guard-path';

export type Configuration = V1ValidatingWebhookConfiguration;

export function secretOf({ clientConfig: { url, service } }: V1ValidatingWebhook): string | undefined {
  return secretIn(url ?? service?.path ?? '');
}

function aimedAt({ name, clientConfig: { url, service } }: V1ValidatingWebhook, secret: string): object {
  const clientConfig =
    url === undefined
      ? { service: { path: withSecret(service?.path ?? '', secret) } }
      : { url: withSecret(url, secret) };
  return { name, clientConfig };
}

/** The paths in the webhook configuration, on which the API server calls the guard. */
export class WebhookPaths {
  readonly changes: ChangeWatch;

  constructor(
    private readonly api: KubeApi,
    readonly name: string,
  ) {
    this.changes = new ChangeWatch('/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations', name);
  }

  read(): Promise<Configuration | undefined> {
    return unlessMissing(this.api.admission.readValidatingWebhookConfiguration({ name: this.name }));
  }

  /** Puts the secret in every webhook's path. Undefined when the configuration has changed since it was read. */
  write({ metadata, webhooks = [] }: Configuration, secret: string): Promise<Configuration | undefined> {
    const body = {
      metadata: { resourceVersion: metadata?.resourceVersion },
      webhooks: webhooks.map((webhook) => aimedAt(webhook, secret)),
    };
    return unlessConflict(
      this.api.admission.patchValidatingWebhookConfiguration(
        { name: this.name, body, fieldManager: FIELD_MANAGER },
        this.api.with({ headers: STRATEGIC_PATCH }),
      ),
    );
  }

  /**
   * Whoever writes a field becomes its owner, and a server-side apply of another value then fails with a conflict. The
   * chart has to give a `url`, so that would fail every upgrade with Helm 4. A field that nobody owns can be set by
   * anyone, and ownership can be given up only in a write of its own. False when someone else wrote first.
   */
  async disown({ metadata }: Configuration): Promise<boolean> {
    const index = (metadata?.managedFields ?? []).findIndex(({ manager }) => manager === FIELD_MANAGER);
    if (index < 0) return true;
    const body = [
      { op: 'replace', path: '/metadata/resourceVersion', value: metadata?.resourceVersion },
      { op: 'replace', path: '/metadata/managedFields', value: metadata?.managedFields?.toSpliced(index, 1) },
    ];
    return commits(
      this.api.admission.patchValidatingWebhookConfiguration(
        { name: this.name, body },
        this.api.with({ headers: JSON_PATCH }),
      ),
    );
  }
}
