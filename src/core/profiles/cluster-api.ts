import type { NodeFacts } from '../model.js';
import { CONTROL_PLANE_LABEL } from '../names.js';
import { recoverOneHost } from './kubeadm-recovery.js';
import { kubeadm } from './kubeadm.js';
import { machineOf, ownerKindOf } from './machines.js';
import type { Profile } from './profile.js';

function isOwnedByControlPlane(node: NodeFacts): boolean {
  return ownerKindOf(node) === 'KubeadmControlPlane';
}

/** Cluster API's KubeadmControlPlane, which VKS uses too. */
export const clusterApi: Profile = {
  ...kubeadm,
  name: 'cluster-api',
  title: 'Cluster API',
  recognises: isOwnedByControlPlane,
  // It finds members by this label being the empty string; `master` does not stand in for it.
  memberRoleLabels: [CONTROL_PLANE_LABEL],
  remover: 'machine-controller',
  afterRemoval: undefined,
  joinStep: { text: 'Add a member: raise the replicas of the KubeadmControlPlane, in the management cluster' },
  controllingMachine: (node) =>
    isOwnedByControlPlane(node) ? (machineOf(node) ?? { name: node.name, namespace: 'default' }) : undefined,
  recoverySteps: (plan) => [
    { text: 'In the management cluster, set spec.paused on the Cluster, so that no Machine is deleted meanwhile' },
    ...recoverOneHost(plan),
    {
      text: `In the management cluster, unpause the Cluster and delete the control-plane Machines other than ${plan.staying.join(', ')}`,
    },
  ],
};
