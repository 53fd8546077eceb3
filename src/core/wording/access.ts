/** What lets the guard into an etcd, or one of its members, that is there and turns it away. */
import { hostOfUrl } from '../addresses.js';
import type { Member } from '../model.js';
import { CREDENTIALS_ANNOTATION } from '../names.js';
import { isControlPlane, isStatefulSet, type View } from '../view.js';
import { grantSteps } from './credentials.js';
import { labelOf } from './members.js';
import { sh, type Step } from './text.js';

export type AccessDiagnosis = 'CertificateWrong' | 'NameNotResolving' | 'LoginNeeded' | 'NoCredentials';

function credentialSteps(view: View, what: string): Step[] {
  if (isControlPlane(view)) {
    const { cacert, cert, key } = view.profile.clientFiles;
    const text = `Give the guard ${what}. On ${view.profile.title} its files are ${cacert}, ${cert} and ${key}; check the chart's preset, or --cacert, --cert and --key`;
    return [{ text }];
  }
  if (!isStatefulSet(view)) return [];
  const where = view.isListed ? 'its entry under statefulSets' : `its annotation ${CREDENTIALS_ANNOTATION}`;
  return [...(view.isListed ? [] : grantSteps(view)), { text: `Give the guard ${what}: name the Secrets in ${where}` }];
}

function memberCertificateSteps(member: Member): Step[] {
  const [url = ''] = member.clientURLs;
  const address = URL.canParse(url) ? new URL(url).host : undefined;
  const text = `Give ${labelOf(member)} the same CA as the other members, and a certificate from it that has its address`;
  if (address === undefined) return [{ text }];
  const connect = sh`openssl s_client -connect ${address}`;
  return [
    {
      text: `${text}. To see the one that it has`,
      command: `${connect} </dev/null 2>/dev/null | openssl x509 -noout -issuer -dates -ext subjectAltName`,
    },
  ];
}

function nameSteps(view: View, member: Member | undefined): Step[] {
  const name = member && hostOfUrl(member.clientURLs[0] ?? '');
  if (name === undefined)
    return [{ text: "Make etcd's names resolve for the guard, or give its endpoints as addresses" }];
  const text = `Make the name ${name} resolve for the guard`;
  return isStatefulSet(view)
    ? [
        {
          text: `${text}. Its headless Service must publish Pods that are not Ready`,
          command: sh`kubectl get endpointslices --namespace ${view.namespace}`,
        },
      ]
    : [{ text: `${text}. To try it, on a control-plane host`, command: sh`getent hosts ${name}` }];
}

/** With a member, the others can be read, so the fault is that member's and not the guard's. */
export function accessSteps(view: View, diagnosis: AccessDiagnosis, member?: Member): Step[] {
  if (diagnosis === 'NameNotResolving') return nameSteps(view, member);
  if (diagnosis === 'NoCredentials') return credentialSteps(view, 'credentials that it can read');
  if (diagnosis === 'LoginNeeded')
    return isControlPlane(view)
      ? [{ text: 'Give the guard a client certificate whose name is an etcd user with the root role' }]
      : credentialSteps(view, "the password of etcd's root user");
  return member ? memberCertificateSteps(member) : credentialSteps(view, "etcd's CA, and a client certificate from it");
}
