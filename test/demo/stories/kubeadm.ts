import { CONTROL_PLANE, guardAnnotations, startLab, until } from '../../lab/index.js';
import type { Story } from '../narrator.js';

export const kubeadm: Story = {
  title: 'Deleting a control-plane Node on a kubeadm cluster',
  async tell(narrator) {
    const lab = await startLab({ workers: ['worker1'] });
    narrator.enter(lab);
    await lab.etcd.moveLeader('cp1');
    await narrator.run('kubectl get nodes');

    narrator.chapter('Without the guard');
    narrator.say('cp3 is deleted, and its machine switched off.');
    await narrator.run('kubectl delete node cp3');
    await lab.member('cp3').kill();
    narrator.say('etcd still counts it as a voter. One more failure ends the cluster, and no replacement can join.');
    await narrator.etcdctl(['member', 'list']);
    const replacement = ['member', 'add', 'cp4', `--peer-urls=https://${lab.site.nextAddress()}:2380`];
    await narrator.etcdctl(replacement, 'unhealthy cluster');

    narrator.chapter('With the guard');
    narrator.say('cp3 is put back, and the guard installed.');
    await lab.member('cp3').start();
    await lab.register('cp3');
    const guard = await lab.installGuard();
    await guard.untilHealthy();
    const earlier = lab.audit().length;
    await narrator.run('kubectl get etcdquorums');

    narrator.say('A Node that is still in service is not deleted.');
    await narrator.refused('kubectl delete node cp3', 'NodeNotCordoned');
    narrator.say('Nor does it lose the label by which tools know that it runs etcd.');
    await narrator.refused(`kubectl label node cp3 ${CONTROL_PLANE}-`, 'RoleLabelProtected');

    narrator.say("cp3 is drained. Then cp2's etcd freezes, while its Node still looks Ready.");
    await narrator.run('kubectl drain cp3');
    lab.member('cp2').freeze();
    await narrator.refused('kubectl delete node cp3', 'QuorumAtRisk');

    narrator.say('cp2 recovers. Now the delete is safe, and it returns once the member has gone.');
    await lab.etcd.heal();
    await narrator.run('kubectl delete node cp3');
    const members = await narrator.etcdctl(['member', 'list']);
    if (members.includes(lab.member('cp3').id)) throw new Error("cp3's member is still in etcd");
    await narrator.run('kubectl get etcdmemberremovals');

    narrator.say("The API server's audit log has each decision, and the numbers behind it.");
    const decisions = await until(() => {
      const judged = lab
        .audit()
        .slice(earlier)
        .filter((event) => guardAnnotations(event).decision);
      return judged.some((event) => guardAnnotations(event).reason === 'MemberWillBeRemoved') && judged;
    }, 'the audit log');
    for (const event of decisions) {
      const notes = Object.entries(guardAnnotations(event)).map(([key, value]) => `${key}=${value}`);
      narrator.print(`${event.user.username} ${event.verb.padEnd(6)} ${event.objectRef?.name}  ${notes.join(' ')}`);
    }

    narrator.say('And a replacement can join.');
    await lab.addMachine('cp4');
    await guard.untilHealthy();
    await narrator.run('kubectl get etcdquorums');
    return lab;
  },
};
