import { ADMIN } from '../kube/credentials.js';
import { nodePath, NODES, type NodeSpec } from '../kube/nodes.js';
import { startLab, type Lab, type LabOptions } from '../lab.js';
import { CONTROL_PLANE, KUBEADM, MASTER, type Shape } from '../shape.js';
import { Provisioner } from './provisioner.js';

export const KCP_HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup';

/** After this long Cluster API gives up on the Node, and never comes back to it. */
const NODE_DELETION_TIMEOUT_MS = 10_000;

/** As VKS sets it up. A Node's Machine is `fleet/machine-<node>`. */
export const CLUSTER_API: Shape = {
  ...KUBEADM,
  node: (nodeName) => ({
    labels: { [CONTROL_PLANE]: '', [MASTER]: '' },
    annotations: {
      'cluster.x-k8s.io/owner-kind': 'KubeadmControlPlane',
      'cluster.x-k8s.io/machine': `machine-${nodeName}`,
      'cluster.x-k8s.io/cluster-name': 'lab',
      'cluster.x-k8s.io/cluster-namespace': 'fleet',
    },
    taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }],
  }),
};

/** What a KubeadmControlPlane does to its workload cluster. Its Machines live in another cluster, so not in the lab. */
export class ClusterApi extends Provisioner {
  /** By Node name: the hook that its Machine's deletion hangs on. */
  readonly waitingOn = new Map<string, string>();
  /** The Nodes that it gave up on. */
  readonly stranded: string[] = [];

  constructor(lab: Lab) {
    super(lab, ADMIN);
  }

  /** As `kubeadm join`: the Node registers bare, the member is added and promoted, and the role comes last. */
  async createMachine(name: string, { roleIsApplied = true } = {}): Promise<void> {
    const { lab } = this;
    const address = lab.site.nextAddress();
    await this.insist(`${name} to register`, () => lab.nodes.create({ name, addresses: [address] }));
    const member = await lab.addMachine({ name, member: { address }, node: false }, { learner: true });
    await lab.etcd.promote(member);
    const { labels, annotations, taints }: Omit<NodeSpec, 'name'> = CLUSTER_API.node(name, member);
    const marks = roleIsApplied
      ? { metadata: { labels, annotations }, spec: { taints } }
      : { metadata: { annotations } };
    await this.insist(`${name} to be marked`, () => this.api.patch(nodePath(name), marks));
  }

  /** Leadership, drain, member, machine, and the Node last, with a single try. */
  async deleteMachine(name: string): Promise<void> {
    const { api, lab } = this;
    const member = lab.member(name);
    await lab.site.until(() => this.forwardLeadership(name), `leadership to leave ${name}`, 120_000);
    this.waitingOn.delete(name);
    await this.insist(`${name} to be drained`, () => api.patch(nodePath(name), { spec: { unschedulable: true } }));
    await lab.etcd.remove(member);
    await lab.site.until(() => api.get(nodePath(name)), 'the API server to settle on another member');
    const reply = await api
      .request('DELETE', nodePath(name), undefined, NODE_DELETION_TIMEOUT_MS)
      .catch(() => undefined);
    if (reply?.message.includes('webhook')) this.refusals.push(reply.message);
    if (!reply?.ok) this.stranded.push(name);
  }

  async replace(old: string, fresh: string): Promise<void> {
    await this.createMachine(fresh);
    await this.deleteMachine(old);
  }

  /** It reaches members only through Nodes whose control-plane label is the empty string. */
  private async forwardLeadership(from: string): Promise<boolean> {
    const { lab } = this;
    const nodes = await this.api.list(`${NODES}?labelSelector=${encodeURIComponent(`${CONTROL_PLANE}=`)}`);
    const visible: string[] = nodes.map((node) => node.metadata.name);
    const leader = await lab.etcd.leader();
    const heir = visible.findLast((name) => name !== from && lab.member(name).awake);
    if (!visible.includes(leader.name) || heir === undefined) {
      this.waitingOn.set(from, KCP_HOOK);
      return false;
    }
    if (leader === lab.member(from)) await lab.etcd.moveLeader(lab.member(heir));
    return true;
  }
}

export async function startClusterApiLab(options: LabOptions = {}): Promise<{ lab: Lab; clusterApi: ClusterApi }> {
  const lab = await startLab({ shape: CLUSTER_API, wiring: 'failover', ...options });
  return { lab, clusterApi: new ClusterApi(lab) };
}
