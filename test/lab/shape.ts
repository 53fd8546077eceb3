import type { KeyType } from './authority.js';
import type { EtcdMember } from './etcd/member.js';
import type { NodeSpec } from './kube/nodes.js';

/** How a system sets up a control-plane machine. */
export interface Shape {
  keyType: KeyType;
  memberName(nodeName: string): string;
  node(nodeName: string, member: EtcdMember): Omit<NodeSpec, 'name'>;
}

export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
export const MASTER = 'node-role.kubernetes.io/master';
export const ETCD_ROLE = 'node-role.kubernetes.io/etcd';

export const KUBEADM: Shape = {
  keyType: 'rsa',
  memberName: (nodeName) => nodeName,
  node: () => ({
    labels: { [CONTROL_PLANE]: '' },
    annotations: { 'kubeadm.alpha.kubernetes.io/cri-socket': 'unix:///var/run/containerd/containerd.sock' },
    taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }],
  }),
};
