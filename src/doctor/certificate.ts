import { anchorOf, expiryOf, faultOf, readCertificates } from '../certs/certificate.js';
import { CertificateStore, type StoreNames } from '../certs/store.js';
import type { Step } from '../core/wording/text.js';
import type { KubeApi } from '../kube/api.js';
import { type CheckResult, failed, passed } from './check-result.js';

export const RENEW: Step = {
  text: 'A running guard renews its own certificate, so check that it runs and may write its Secret; a certificate of your own you renew yourself',
};
export const RESTORE_BUNDLE: Step = {
  text: 'A running guard restores caBundle within seconds, so check that it runs, and that no sync tool overwrites the field',
};

/** The certificate in the Secret against what the API server is told to trust. */
export async function checkCertificate(api: KubeApi, names: StoreNames, now: number): Promise<CheckResult> {
  const store = new CertificateStore(api, names);
  const { hosts, webhooks } = await store.readConfiguration();
  const bare = webhooks.find(({ trusted }) => trusted.length === 0);
  if (bare)
    return failed('certificate', 'WrongCA', `The webhook ${bare.name} has no CA in its caBundle.`, RESTORE_BUNDLE);
  const secret = `the Secret ${names.namespace}/${names.secretName}`;
  const material = await store.readSecret();
  if (!material)
    return failed('certificate', 'CertificateInvalid', `There is no certificate: ${secret} does not exist.`, RENEW);
  const chain = readCertificates(material.serving.cert);
  const expiry = chain[0] ? expiryOf(chain[0]) : Infinity;
  const fault = faultOf(material.serving, hosts, now);
  const code = expiry <= now ? 'CertificateExpired' : 'CertificateInvalid';
  if (fault !== undefined) return failed('certificate', code, `In ${secret}, ${fault}.`, RENEW);
  const doubter = webhooks.find(({ trusted }) => !anchorOf(chain, trusted, now));
  if (!doubter)
    return passed('certificate', `It is valid until ${new Date(expiry).toISOString()}, and caBundle trusts it.`);
  if (anchorOf(chain, doubter.trusted, 0))
    return failed('certificate', 'CertificateExpired', `The CA in the caBundle of ${doubter.name} has expired.`, RENEW);
  const message = `The caBundle of ${doubter.name} did not sign the certificate in ${secret}.`;
  return failed('certificate', 'WrongCA', message, RESTORE_BUNDLE);
}
