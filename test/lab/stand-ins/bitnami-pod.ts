import { setTimeout as pause } from 'node:timers/promises';
import { toDecimalId } from '../etcd/gateway.js';
import type { EtcdMember } from '../etcd/member.js';
import { podStatus, PRE_STOP_SCRIPT } from './bitnami-manifests.js';
import type { Bitnami } from './bitnami.js';
import { isTerminating } from './control-loop.js';

const BACK_OFF_MS = 2000;
/** Between a container's two runs of etcd. The real script takes about 3 s. */
const SECOND_START_MS = 200;
/** The real hook tries once. A lab's members are often under 5 s old, when etcd refuses every removal. */
const HOOK_TIMEOUT_MS = 15_000;

const variable = (pod: any, name: string): string | undefined =>
  pod.spec.containers[0].env?.find((entry: any) => entry.name === name)?.value;

/** The kubelet and the image's scripts, for one ordinal. Its address stays the same, as its DNS name would. */
export class BitnamiPod {
  private restarts = 0;
  private crash?: { message: string; at: number };
  private published = '';
  /** The hook has removed its member, and has left a note of that on the volume. */
  private wasRemoved = false;
  /** The claim that the member's data is on. */
  private claimUid?: string;

  constructor(
    private readonly release: Bitnami,
    readonly name: string,
  ) {}

  private get member(): EtcdMember {
    return this.release.etcd.member(this.name);
  }

  async reconcile(): Promise<void> {
    const { release } = this;
    const path = `${release.podsPath}/${this.name}`;
    const pod = await release.kubelet.find(path);
    if (!pod?.spec.nodeName) return;
    if (isTerminating(pod)) {
      await this.terminate(pod);
      await release.kubelet.delete(path, { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
      return;
    }
    this.claimUid ??= await this.currentClaim();
    if (!this.member.running) {
      if (release.holdsStarts || Date.now() < (this.crash?.at ?? 0) + BACK_OFF_MS) return;
      await this.startContainer(pod);
    }
    const status = podStatus(this.member.address, await this.member.healthy(), this.restarts, this.crash?.message);
    const current = pod.metadata.uid + JSON.stringify(status);
    if (current !== this.published) await release.kubelet.patch(`${path}/status`, { status });
    this.published = current;
  }

  private async currentClaim(): Promise<string> {
    return (await this.release.kubelet.get(`${this.release.claimsPath}/data-${this.name}`)).metadata.uid;
  }

  private async terminate(pod: any): Promise<void> {
    const { member, release } = this;
    const hook = pod.spec.containers[0].lifecycle?.preStop?.exec?.command ?? [];
    if (member.running && hook.includes(PRE_STOP_SCRIPT) && variable(pod, 'ETCD_DISABLE_PRESTOP') === undefined) {
      const removed = async (): Promise<boolean> => {
        if ((await release.etcd.list()).some(({ id }) => id === member.id)) await release.etcd.removeOnce(member.id);
        return true;
      };
      // A kubelet stops the container however the hook went.
      const done = await release.lab.site.until(removed, 'the preStop hook', HOOK_TIMEOUT_MS).catch(() => false);
      this.wasRemoved = done && !release.losesConfirmation;
    }
    const stopped = member.stop();
    release.noteStop(this.name);
    await stopped;
    this.restarts = 0;
    this.crash = undefined;
  }

  private async startContainer(pod: any): Promise<void> {
    const claimUid = await this.currentClaim();
    const isNewPod = !this.published.startsWith(pod.metadata.uid);
    try {
      if (claimUid !== this.claimUid) await this.startEmpty(pod);
      else await (this.wasRemoved ? this.join() : this.resume());
      this.claimUid = claimUid;
      this.wasRemoved = false;
      if (isNewPod) await this.runAgain(pod);
      this.crash = undefined;
    } catch (error) {
      this.restarts++;
      this.crash = { message: (error as Error).message.replace(/^.*?: etcdserver/, 'etcdserver'), at: Date.now() };
    }
  }

  /** The script runs etcd for its set-up, stops it, and runs it for good. The Pod is not Ready meanwhile. */
  private async runAgain(pod: any): Promise<void> {
    const { member, release } = this;
    const status = podStatus(member.address, false, this.restarts);
    await release.kubelet.patch(`${release.podsPath}/${pod.metadata.name}/status`, { status });
    await release.lab.site.until(() => member.healthy(), 'the first run of etcd', 3000).catch(() => undefined);
    await this.member.stop();
    await pause(SECOND_START_MS);
    this.member.launch();
  }

  private async join(): Promise<void> {
    const { member } = this;
    await member.wipe();
    await this.release.etcd.add({ ...member.spec, address: member.address });
  }

  /** With data, the script first updates its stored member, and dies if the cluster no longer has it. */
  private async resume(): Promise<void> {
    const { member } = this;
    const { etcd } = this.release;
    const peers = etcd.awake();
    const healthy = await Promise.all(peers.map((peer) => peer.healthy()));
    const peer = peers[healthy.indexOf(true)];
    const update = { ID: toDecimalId(member.id), peerURLs: [member.peerUrl] };
    if (peer) await etcd.gateway.call(peer.directUrl, 'cluster/member/update', update);
    member.launch();
  }

  private async startEmpty(pod: any): Promise<void> {
    const { member } = this;
    const { etcd } = this.release;
    await member.wipe();
    if (variable(pod, 'ETCD_INITIAL_CLUSTER_STATE') !== 'existing') {
      member.bootstrap = { initialCluster: `${this.name}=${member.peerUrl}`, state: 'new', token: 'second-cluster' };
      member.launch();
      return;
    }
    if ((await etcd.ids()).includes(member.id)) throw new Error('member has already been bootstrapped');
    await this.join();
  }
}
