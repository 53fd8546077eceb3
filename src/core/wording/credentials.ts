import type { Credentials } from '../model.js';
import { CREDENTIALS_ANNOTATION, GUARD_ANNOTATION } from '../names.js';
import type { StatefulSetView } from '../view.js';
import { sh, type Step } from './text.js';

type Named = Pick<StatefulSetView, 'namespace' | 'name'>;

export function annotateSet({ namespace, name }: Named, key: string, value: string): string {
  return sh`kubectl annotate statefulset ${name} --namespace ${namespace} --overwrite ${`${key}=${value}`}`;
}

/** JSON is YAML too, and needs no thought about quoting. */
export function credentialsText(credentials: Credentials): string {
  return JSON.stringify(credentials);
}

/** How a StatefulSet's owner lets the guard into its etcd, with rights in their own namespace alone. */
export function grantSteps(view: StatefulSetView): Step[] {
  const { namespace, name, set, guardNamespace = 'etcd-guard' } = view;
  const { auth, tls } = set?.credentials ?? {};
  const secrets = [...new Set([auth?.secretName, tls?.secretName, tls?.caSecretName])].filter(
    (each) => each !== undefined,
  );
  if (secrets.length === 0) return [];
  const role = `etcd-guard-reads-${name}`;
  const apply = ' --dry-run=client --output yaml | kubectl apply --filename -';
  const account = `--serviceaccount=${guardNamespace}:etcd-guard`;
  const names = secrets.map((secret) => sh`${`--resource-name=${secret}`}`).join(' ');
  return [
    {
      text: `If it lacks credentials, let the guard read the Secret ${secrets.join(' and ')}`,
      command: `${sh`kubectl create role ${role} --namespace ${namespace} --verb=get --resource=secrets`} ${names}${apply}`,
    },
    {
      text: 'Then bind that role',
      command: sh`kubectl create rolebinding ${role} --namespace ${namespace} --role=${role} ${account}` + apply,
    },
    { text: 'Then tell the guard', command: annotateSet(view, CREDENTIALS_ANNOTATION, credentialsText({ auth, tls })) },
  ];
}

/** What would let the guard read a StatefulSet that it has found. */
export function unreadSteps(view: StatefulSetView): Step[] {
  const { namespace, name, hosts, etcd } = view;
  const leaveAlone = {
    text: 'If it is no etcd, or is to be left alone, say so',
    command: annotateSet(view, GUARD_ANNOTATION, 'false'),
  };
  if (!hosts.some(({ running }) => running))
    return [
      { text: 'Wait for its Pods to run', command: sh`kubectl describe statefulset ${name} --namespace ${namespace}` },
      leaveAlone,
    ];
  if (!etcd.reachable && etcd.noAnswer)
    return [
      { text: "If its members are up, let the guard reach their client port; look at the namespace's NetworkPolicies" },
      leaveAlone,
    ];
  const grant = etcd.reachable ? [] : grantSteps(view);
  const byHand = `If it needs a password or a client certificate, name their Secrets in the annotation ${CREDENTIALS_ANNOTATION}, and let the guard read them`;
  return [...(grant.length > 0 || etcd.reachable ? grant : [{ text: byHand }]), leaveAlone];
}
