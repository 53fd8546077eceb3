import { nodePath } from '../kube/nodes.js';
import type { Distribution } from './distribution.js';
import { Provisioner } from './provisioner.js';

/** How Rancher takes a server out of a k3s or RKE2 cluster: it annotates the Node, and polls for the receipt. */
export class Rancher extends Provisioner {
  constructor(private readonly distribution: Distribution) {
    super(distribution.lab, { name: 'system:serviceaccount:cattle-system:cattle', groups: ['system:masters'] });
  }

  async replace(old: string, fresh: string): Promise<void> {
    await this.distribution.join(fresh);
    await this.remove(old);
  }

  async remove(name: string): Promise<void> {
    const { api, lab } = this;
    const { remove, receipt } = this.distribution.annotations;
    const path = nodePath(name);
    await this.insist(`${name} to be cordoned`, () => api.patch(path, { spec: { unschedulable: true } }));
    await this.insist(`${name} to be annotated`, () =>
      api.patch(path, { metadata: { annotations: { [remove]: 'true' } } }),
    );
    await lab.site.until(async () => (await api.get(path)).metadata.annotations[receipt], `the receipt on ${name}`);
    await lab.member(name).kill();
    await this.insist(`${name} to be deleted`, async () => (await api.find(path)) && api.delete(path));
    await lab.nodes.untilGone(name);
  }
}
