import { kubeadmRecovery } from './kubeadm-recovery.js';
import { kubeadm, RESTART_CONTROL_PLANE } from './kubeadm.js';
import { ETCD_ENV, kubesprayRecovery } from './kubespray-recovery.js';
import { type Profile, SLOW_ELECTION_MS } from './profile.js';

const SSL = '/etc/ssl/etcd/ssl';

/** kubeadm, with etcd as a service of the host. */
export const kubespray: Profile = {
  ...kubeadm,
  name: 'kubespray',
  title: 'Kubespray',
  // Its Nodes look like kubeadm's, and are guarded in the same way.
  recognises: () => false,
  clientFiles: { cacert: `${SSL}/ca.pem`, cert: `${SSL}/node-*.pem`, key: `${SSL}/node-*-key.pem` },
  certificateFiles: [],
  renewalSteps: () => [
    {
      text: "In Kubespray's folder, with ANSIBLE_INVENTORY set, renew etcd's certificates on the control-plane hosts",
      command: 'ansible-playbook --become cluster.yml --tags etcd -e force_etcd_cert_refresh=true',
    },
    RESTART_CONTROL_PLANE,
  ],
  etcdctlPrefix: undefined,
  logStep: (name) => ({ text: `On ${name}, read etcd's log`, command: 'journalctl --unit etcd --lines 100' }),
  joinStep: { text: "Add a member: put a new host at the end of the inventory's etcd group, and run cluster.yml" },
  electionMs: SLOW_ELECTION_MS,
  afterRemoval: (name) => `run remove-node.yml for ${name}, and cluster.yml once it is out of the inventory`,
  etcdEnvFile: ETCD_ENV,
  // With etcd_deployment_type: kubeadm, etcd is kubeadm's static Pod after all.
  recoverySteps: (plan) => (plan.layout.image === undefined ? kubesprayRecovery(plan) : kubeadmRecovery(plan)),
};
