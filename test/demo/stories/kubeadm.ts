import { CONTROL_PLANE, guardAnnotations, startLab, until } from '../../lab/index.js';
import type { Story } from '../narrator.js';

const GATES = '/api/v1/namespaces/etcd-guard/pods?labelSelector=etcdguard.dev/gate';

export const kubeadm: Story = {
  title: 'Draining and deleting control-plane Nodes on a kubeadm cluster',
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
    narrator.say('cp3 is put back, and the guard is installed with its default settings.');
    await lab.member('cp3').start();
    await lab.register('cp3');
    const guard = await lab.installGuard();
    await guard.untilHealthy();
    await until(async () => (await lab.api.list(GATES)).length === 3, 'a gate Pod on each control-plane Node');
    const earlier = lab.audit().length;
    await narrator.run('kubectl get etcdquorums');

    narrator.say('A Node that is still in service is not deleted.');
    await narrator.refused('kubectl delete node cp3', 'NodeNotCordoned');
    narrator.say('Nor does it lose the label by which tools know that it runs etcd.');
    await narrator.refused(`kubectl label node cp3 ${CONTROL_PLANE}-`, 'RoleLabelProtected');

    narrator.chapter('A drain waits for its turn');
    narrator.say('One operator drains cp2, to patch it. etcd can spare one host, so the drain passes.');
    await narrator.run('kubectl drain cp2 --ignore-daemonsets');
    narrator.say('Another drains cp3. With both hosts off etcd would lose quorum, so this drain waits.');
    const drainOfCp3 = await narrator.waiting('kubectl drain cp3 --ignore-daemonsets', 'will retry');
    narrator.say('cp2 is put back in service, and the drain of cp3 finishes by itself.');
    await narrator.run('kubectl uncordon cp2');
    await drainOfCp3();

    narrator.chapter('An unsafe delete is refused');
    narrator.say('cp3 is to be replaced. But just before its Node is deleted, cp2 loses power.');
    await lab.powerOff('cp2');
    await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
    await narrator.refused('kubectl delete node cp3', 'QuorumAtRisk');

    narrator.say('cp2 comes back. Now the delete is safe, and it returns once the member has gone.');
    await lab.powerOn('cp2');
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
