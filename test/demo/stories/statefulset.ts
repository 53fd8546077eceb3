import { Bitnami, startStatefulSetLab } from '../../lab/stand-ins/index.js';
import type { Story } from '../narrator.js';

const PODS =
  'kubectl get pods --output custom-columns=NAME:.metadata.name,NODE:.spec.nodeName,READY:..ready,PROBLEM:..waiting.message';

export const statefulSet: Story = {
  title: "Draining a Node that holds two of three etcd Pods (a stand-in plays the kubelet and Bitnami's scripts)",
  async tell(narrator) {
    const { lab, bitnami: unguarded } = await startStatefulSetLab({
      namespace: 'before',
      preStop: true,
      losesConfirmation: true,
    });
    narrator.enter(lab);

    narrator.chapter('Without the guard');
    await narrator.run(`${PODS} --namespace before`);
    narrator.say(
      "The drain evicts both Pods at once. Each one's preStop hook removes its member, and here dies before it notes that.",
    );
    await narrator.run('kubectl drain w1');
    await Promise.all(['etcd-0', 'etcd-1'].map((pod) => unguarded.untilCrashLooping(pod)));
    await narrator.run(`${PODS} --namespace before`);
    await narrator.etcdctl(['member', 'list'], undefined, unguarded.etcd);
    await unguarded.stop();
    await lab.api.delete(unguarded.setPath);

    narrator.chapter('With the guard');
    narrator.say('The same release is installed afresh. The guard finds it, and warns ahead of time.');
    await lab.nodes.uncordon('w1');
    const shop = await Bitnami.install(lab, { preStop: true, losesConfirmation: true, placement: ['w1', 'w1', 'w2'] });
    const guard = await lab.installGuard();
    const { quorum } = shop;
    narrator.finding(await guard.untilFinding('PreStopRemovesMember', { quorum }));

    narrator.say('The operator drains all the same. One Pod goes, and the other is held back.');
    await narrator.refused('kubectl drain w1 --timeout 4s', 'will retry');
    const missing = await guard.untilFinding('MemberMissing', { quorum });
    await narrator.run(`${PODS} --namespace shop`);
    narrator.finding(missing);

    narrator.say('The steps run as printed, and etcd has three members again.');
    for (const { command } of missing.fix) if (command) await narrator.run(command);
    await shop.untilReady();
    await narrator.etcdctl(['member', 'list'], undefined, shop.etcd);
    return lab;
  },
};
