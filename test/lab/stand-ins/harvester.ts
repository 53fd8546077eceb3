import { nodePath, NODES } from '../kube/nodes.js';
import type { Rest } from '../kube/rest.js';
import type { Lab, LabOptions } from '../lab.js';
import { ETCD_ROLE } from '../shape.js';
import { ControlLoop, dropFinalizers, finalizersOf, isTerminating } from './control-loop.js';
import { memberlessNode, startRke2Lab, type Distribution } from './distribution.js';

export const HARVESTER_FINALIZERS = [
  'node',
  'node-remove-controller',
  'maintain-node-controller',
  'harvester-network-manager-node-controller',
].map((name) => `wrangler.cattle.io/${name}`);
export const MACHINE_HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/rke-bootstrap-cleanup';
export const MACHINES = '/apis/cluster.x-k8s.io/v1beta1/namespaces/fleet-local/machines';

const MACHINE_ANNOTATION = 'cluster.x-k8s.io/machine';
const MACHINE_FINALIZER = 'machine.cluster.x-k8s.io';
const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';
const MANAGEMENT_NODES = 3;

export const MACHINE_CRD = {
  metadata: { name: 'machines.cluster.x-k8s.io' },
  spec: {
    group: 'cluster.x-k8s.io',
    scope: 'Namespaced',
    names: { kind: 'Machine', plural: 'machines' },
    versions: [
      {
        name: 'v1beta1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

/**
 * Harvester on top of RKE2. A deleted Node keeps all its finalizers until its Machine is gone, the Machine waits for
 * the Node to be drained, and a worker is promoted only once the Node object has gone.
 */
export class Harvester {
  readonly loop: ControlLoop;
  private readonly api: Rest;
  private readonly lab: Lab;

  private constructor(private readonly rke2: Distribution) {
    this.lab = rke2.lab;
    this.api = this.lab.apiAs({ name: 'system:serviceaccount:harvester-system:harvester', groups: ['system:masters'] });
    rke2.keepsFinalizer = (node) => HARVESTER_FINALIZERS.some((name) => finalizersOf(node).includes(name));
    this.loop = new ControlLoop(this.lab.site, async () => {
      const nodes = await this.api.list(NODES);
      for (const node of nodes) await (isTerminating(node) ? this.remove(node) : this.adopt(node));
      await this.promote(nodes);
    });
  }

  static async start(rke2: Distribution): Promise<Harvester> {
    const { lab } = rke2;
    await lab.createNamespace('fleet-local');
    await lab.api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', MACHINE_CRD);
    await lab.site.until(() => lab.api.list(MACHINES), 'Machines to be served');
    const harvester = new Harvester(rke2);
    await harvester.loop.settle();
    return harvester;
  }

  /** A virtual machine's Pod, with a volume attached. Only a kubelet could finish its deletion, and there is none. */
  async runVirtualMachine(name: string, nodeName: string): Promise<void> {
    await this.lab.createNamespace('vms');
    const spec = { nodeName, containers: [{ name: 'compute', image: 'virt-launcher' }] };
    await this.api.create('/api/v1/namespaces/vms/pods', { metadata: { name }, spec });
    await this.api.create(ATTACHMENTS, {
      metadata: { name: `csi-${name}` },
      spec: { attacher: 'driver.longhorn.io', nodeName, source: { persistentVolumeName: `pv-${name}` } },
    });
  }

  /** The host comes back from a lost disk under its old name and address. Its member has gone, and its Node has not. */
  async loseDisk(name: string): Promise<void> {
    await this.lab.etcd.remove(this.lab.member(name));
    await this.lab.member(name).wipe();
    await this.lab.nodes.setReady(name, false);
    await this.lab.nodes.setCondition(name, { type: 'EtcdIsVoter', status: 'False', reason: 'NotAMember' });
  }

  private async adopt(node: any): Promise<void> {
    const { name, uid, resourceVersion, annotations } = node.metadata;
    if (annotations?.[MACHINE_ANNOTATION]) return;
    const machine = `custom-${uid.slice(-12)}`;
    if (!(await this.api.find(`${MACHINES}/${machine}`))) {
      await this.api.create(MACHINES, {
        apiVersion: 'cluster.x-k8s.io/v1beta1',
        kind: 'Machine',
        metadata: { name: machine, finalizers: [MACHINE_FINALIZER], annotations: { [MACHINE_HOOK]: 'rke-bootstrap' } },
        status: { phase: 'Running', nodeRef: { kind: 'Node', name } },
      });
    }
    await this.api.patch(nodePath(name), {
      metadata: {
        resourceVersion,
        finalizers: [...finalizersOf(node), ...HARVESTER_FINALIZERS],
        labels: { 'harvesterhci.io/managed': 'true' },
        annotations: { [MACHINE_ANNOTATION]: machine, 'cluster.x-k8s.io/cluster-namespace': 'fleet-local' },
      },
    });
  }

  private async remove(node: any): Promise<void> {
    const { api } = this;
    const { name, annotations } = node.metadata;
    const path = `${MACHINES}/${annotations?.[MACHINE_ANNOTATION]}`;
    const machine = await api.find(path);
    if (!machine) return dropFinalizers(api, nodePath(name), node, HARVESTER_FINALIZERS);
    if (!isTerminating(machine)) await api.delete(path);
    if (machine.status.phase !== 'Deleting') await api.patch(path, { status: { phase: 'Deleting' } });
    if (!node.spec.unschedulable) await api.patch(nodePath(name), { spec: { unschedulable: true } });
    const pods = await api.list(`/api/v1/pods?fieldSelector=spec.nodeName=${name}`);
    for (const { metadata } of pods.filter((pod) => !isTerminating(pod))) {
      await api.delete(`/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`);
    }
    if (pods.length > 0) return;
    for (const { metadata, spec } of await api.list(ATTACHMENTS)) {
      if (spec.nodeName === name) await api.delete(`${ATTACHMENTS}/${metadata.name}`);
    }
    await api.patch(path, { metadata: { finalizers: null, annotations: { [MACHINE_HOOK]: null } } });
  }

  private async promote(nodes: any[]): Promise<void> {
    const managers = nodes.filter((node) => ETCD_ROLE in node.metadata.labels);
    const worker = nodes.find((node) => !managers.includes(node) && !isTerminating(node));
    if (managers.length >= MANAGEMENT_NODES || !worker) return;
    const { lab } = this;
    const { name } = worker.metadata;
    const address = worker.status.addresses[0].address;
    const member = await lab.addMachine({ name, member: { address }, node: false }, { learner: true });
    await lab.etcd.promote(member);
    const { labels, annotations } = lab.shape.node(name, member);
    await lab.site.until(
      () => this.rke2.api.patch(nodePath(name), { metadata: { labels, annotations } }),
      `${name} to get its role`,
    );
  }
}

/** Management Nodes n1 to n3, and the worker n4. */
export async function startHarvesterLab(
  options: LabOptions = {},
): Promise<{ lab: Lab; rke2: Distribution; harvester: Harvester }> {
  const { lab, rke2 } = await startRke2Lab({
    machines: ['n1', 'n2', 'n3'],
    workers: [memberlessNode('rke2', 'n4')],
    wiring: 'failover',
    ...options,
  });
  try {
    return { lab, rke2, harvester: await Harvester.start(rke2) };
  } catch (error) {
    await lab.stop();
    throw error;
  }
}
