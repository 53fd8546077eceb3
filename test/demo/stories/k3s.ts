import { until } from '../../lab/index.js';
import { startK3sLab } from '../../lab/stand-ins/index.js';
import type { Story } from '../narrator.js';

export const k3s: Story = {
  title: "k3s fails to remove a deleted server's member (a stand-in plays k3s's controller)",
  async tell(narrator) {
    const { lab, k3s } = await startK3sLab();
    narrator.enter(lab);
    await lab.etcd.moveLeader(lab.member('cp1'));
    k3s.skipsRemoval = true;
    const leaving = lab.member('cp3');

    narrator.chapter('Without the guard');
    narrator.say("A server is drained, deleted and switched off. k3s's finalizer lets it go, and skips the member.");
    await narrator.run('kubectl drain cp3 && kubectl delete node cp3');
    await leaving.kill();
    await narrator.etcdctl(['member', 'list']);
    narrator.say("The next server's join hangs on this error.");
    const join = ['member', 'add', 'cp4', '--learner', `--peer-urls=https://${lab.site.nextAddress()}:2380`];
    await narrator.etcdctl(join, 'unhealthy cluster');

    narrator.chapter('With the guard');
    narrator.say('cp3 is put back, and the guard installed, with a grace period of 5 s in place of 30.');
    await leaving.start();
    await lab.register('cp3');
    const guard = await lab.installGuard({ settings: { timing: { distributionGrace: '5s' } } });
    await guard.untilHealthy();
    narrator.say('The annotations by which k3s finds a member are protected.');
    await narrator.refused(`kubectl annotate node cp3 ${k3s.annotations.name}-`, 'IdentityProtected');

    narrator.say('The same delete, and the same failure. The guard gives k3s its turn...');
    await narrator.run('kubectl drain cp3 && kubectl delete node cp3');
    await leaving.kill();
    const removal = async (): Promise<any> => (await guard.removals())[0]?.status;
    await until(async () => (await removal())?.code, 'the removal to be recorded');
    await narrator.run('kubectl get etcdmemberremovals');
    narrator.say('...and then removes the member itself.');
    await until(async () => (await removal()).phase === 'Succeeded', 'the removal');
    await narrator.run('kubectl get etcdmemberremovals');

    narrator.say('The next server joins.');
    await k3s.join('cp4');
    await guard.untilHealthy();
    await narrator.etcdctl(['member', 'list']);
    await narrator.run('kubectl get etcdquorums');
    return lab;
  },
};
