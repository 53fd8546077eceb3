import { startHarvesterLab } from '../../lab/stand-ins/index.js';
import type { Story } from '../narrator.js';

export const rke2: Story = {
  title: "A dead Harvester Node hangs in deletion (stand-ins play RKE2's and Harvester's controllers)",
  async tell(narrator) {
    const { lab, rke2, harvester } = await startHarvesterLab();
    narrator.enter(lab);

    narrator.chapter('Without the guard');
    narrator.say('n1 loses its disk. Its etcd member has already gone when the operator deletes the Node.');
    await harvester.runVirtualMachine('vm1', 'n1');
    await harvester.loseDisk('n1');
    await narrator.run('kubectl delete node n1 --wait=false');
    await harvester.loop.settle();
    narrator.say('The Node stays, the worker n4 is not promoted, and nothing says why.');
    await narrator.run('kubectl get nodes');
    await narrator.run('kubectl get events --field-selector involvedObject.name=n1');

    narrator.chapter('With the guard');
    narrator.say('The guard is installed, and set to report a hanging Node after 1 s in place of 5 minutes.');
    const guard = await lab.installGuard({ settings: { timing: { stuckDeletionAfter: '1s' } } });
    narrator.finding(await guard.untilFinding('NodeDeletionStuck'));
    narrator.finding(await guard.untilFinding('NoFaultTolerance'));

    narrator.say('RKE2 stops etcd the moment a Node gets this annotation, which two voters would not survive.');
    await narrator.refused(`kubectl annotate node n2 ${rke2.annotations.remove}=true`, 'QuorumAtRisk');

    narrator.say('The machine is off, so its Pod can be let go. The Machine and the Node follow, and n4 is promoted.');
    await lab.startControllerManager(['podgc']);
    await narrator.run('etcd-guard unstick n1 --yes --wait 90s');
    await guard.untilHealthy();
    await narrator.run('kubectl get nodes');
    await narrator.run('kubectl get etcdquorums');
    return lab;
  },
};
