import { CONTROL_PLANE, until } from '../../lab/index.js';
import { startClusterApiLab } from '../../lab/stand-ins/index.js';
import type { Story } from '../narrator.js';

export const clusterApi: Story = {
  title: "The etcd leader's Node has no role (a stand-in plays Cluster API's control-plane controller)",
  async tell(narrator) {
    const { lab, clusterApi } = await startClusterApiLab();
    narrator.enter(lab);

    narrator.chapter('Without the guard');
    narrator.say("cp4 joins and becomes etcd's leader, but never gets its role labels or taint.");
    await clusterApi.createMachine('cp4', { roleIsApplied: false });
    await lab.etcd.moveLeader('cp4');
    await narrator.run('kubectl get nodes');
    narrator.say('Its Machine is deleted. Cluster API finds members by that label, so it cannot move leadership.');
    const deletion = clusterApi.deleteMachine('cp4');
    // If the story fails before it awaits this, that failure is the one to report.
    deletion.catch(() => undefined);
    narrator.print(`The Machine hangs on ${await until(() => clusterApi.waitingOn.get('cp4'), 'the Machine to hang')}`);

    narrator.chapter('With the guard');
    const guard = await lab.installGuard();
    narrator.finding(await guard.untilFinding('RoleDrift'));
    narrator.say('The Node is guarded even without its labels, and the others cannot lose theirs.');
    await narrator.refused('kubectl delete node cp4', 'ManagedByClusterAPI');
    await narrator.refused(`kubectl label node cp2 ${CONTROL_PLANE}-`, 'RoleLabelProtected');

    narrator.say('The printed command restores the role. Cluster API goes on, and its own delete passes.');
    await narrator.run('etcd-guard repair cp4 --yes');
    await deletion;
    await lab.nodes.untilGone('cp4');
    await guard.untilHealthy();
    await narrator.run('kubectl get events --field-selector involvedObject.name=cp4');
    await narrator.run('kubectl get nodes');
    await narrator.run('kubectl get etcdquorums');
    return lab;
  },
};
