import { CONTROL_PLANE_LABEL, MASTER_LABEL } from '../names.js';
import { hasRoleLabel, isAtEndpoint } from '../nodes.js';
import { sh, type Step } from '../wording/text.js';
import { ADMIN_KUBECONFIG, kubeadmRecovery } from './kubeadm-recovery.js';
import type { Profile } from './profile.js';
import { MANIFESTS } from './recovery-commands.js';

const PKI = '/etc/kubernetes/pki/etcd';

/** etcd reads its files anew for each connection, so it needs no restart. These do. */
export const RESTART_CONTROL_PLANE: Step = {
  text: 'Then restart the API server and the controllers there, one host at a time',
  command: "crictl ps --quiet --name '^kube-(apiserver|controller-manager|scheduler)$' | xargs -r crictl stop",
};

export const kubeadm: Profile = {
  name: 'kubeadm',
  title: 'kubeadm',
  // kubeadm is what remains when no other system is recognised.
  recognises: () => true,
  externalEtcd: {
    namespace: 'kube-system',
    name: 'kubeadm-config',
    document: 'ClusterConfiguration',
    path: ['etcd', 'external'],
  },
  // To kubeadm, any etcd that it did not set up is external, even on the same machines.
  topology: ({ nodes, externalEndpoints }) =>
    !externalEndpoints || nodes.some((node) => hasRoleLabel(node) && isAtEndpoint(node, externalEndpoints))
      ? 'Stacked'
      : 'External',
  memberRoleLabels: [CONTROL_PLANE_LABEL, MASTER_LABEL],
  roleLabelValue: '',
  remover: 'companion',
  clientFiles: { cacert: `${PKI}/ca.crt`, cert: `${PKI}/healthcheck-client.crt`, key: `${PKI}/healthcheck-client.key` },
  certificateFiles: [
    { kind: 'server', path: `${PKI}/server.crt` },
    { kind: 'peer', path: `${PKI}/peer.crt` },
    { kind: 'client', path: '/etc/kubernetes/pki/apiserver-etcd-client.crt' },
  ],
  renewalSteps: () => [
    { text: 'On each control-plane host, renew the certificates', command: 'kubeadm certs renew all' },
    RESTART_CONTROL_PLANE,
  ],
  etcdctlPrefix: (name) => sh`kubectl exec --namespace kube-system ${`etcd-${name}`} --`,
  logStep: (name) => ({
    text: `Read the log of etcd on ${name}`,
    command: sh`kubectl logs ${`etcd-${name}`} --namespace kube-system --tail 100`,
  }),
  joinStep: {
    text: 'Add a member: on a control-plane host, print the command that joins a new one',
    command:
      'kubeadm token create --print-join-command --certificate-key "$(kubeadm init phase upload-certs --upload-certs | tail -n 1)"',
  },
  adminKubeconfig: ADMIN_KUBECONFIG,
  apiServerManifest: `${MANIFESTS}/kube-apiserver.yaml`,
  afterRemoval: (name) =>
    `run kubeadm reset on ${name}, or switch it off: its API server cannot work without the member`,
  electionMs: 2500,
  etcdDataDir: '/var/lib/etcd',
  etcdManifest: `${MANIFESTS}/etcd.yaml`,
  recoverySteps: kubeadmRecovery,
};
