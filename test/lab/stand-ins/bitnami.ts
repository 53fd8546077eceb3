import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Balancer } from '../balancer.js';
import { EtcdCluster } from '../etcd/cluster.js';
import { CLIENT_PORT, type MemberSpec } from '../etcd/member.js';
import { NODES } from '../kube/nodes.js';
import type { Rest } from '../kube/rest.js';
import { startLab, type Lab, type LabOptions } from '../lab.js';
import { claimManifest, podManifest, statefulSetManifest, type ReleaseSpec } from './bitnami-manifests.js';
import { BitnamiPod } from './bitnami-pod.js';
import { ControlLoop, isTerminating } from './control-loop.js';

export interface BitnamiOptions extends Partial<ReleaseSpec> {
  /** The Node that each ordinal prefers. If that is cordoned, it gets another of these. */
  placement?: string[];
  /** For every member. */
  member?: Pick<MemberSpec, 'relayed' | 'flags' | 'extraClientUrls'>;
  /** The preStop hook's note that it has removed the member is lost, as when the hook is killed before it writes that. */
  losesConfirmation?: boolean;
}

const DEFAULTS: ReleaseSpec = {
  namespace: 'shop',
  name: 'etcd',
  replicas: 3,
  password: 'open-sesame',
  tls: false,
  preStop: false,
};

const isReady = (object: any): boolean =>
  object?.status.conditions?.some(({ type, status }: any) => type === 'Ready' && status === 'True') ?? false;

/**
 * A release of Bitnami's chart: real StatefulSet, Pod and claim objects, with a real etcd process for each Pod. This
 * class plays the StatefulSet controller and the scheduler.
 */
export class Bitnami {
  readonly podNames: string[];
  readonly podsPath: string;
  readonly claimsPath: string;
  readonly setPath: string;
  /** The EtcdQuorum's name. */
  readonly quorum: string;
  readonly kubelet: Rest;
  /** While set, no container starts, as when its image is slow to pull. */
  holdsStarts = false;
  losesConfirmation = false;
  /** The UIDs of claims whose volume is gone. A Pod with one stays Pending. */
  readonly lostClaims = new Set<string>();
  /** Each graceful stop, with the other Pods whose etcd was down or stopping at that moment. */
  readonly stops: { pod: string; alsoDown: string[] }[] = [];
  private readonly controller: Rest;
  private readonly stopping = new Set<unknown>();
  private readonly loops: ControlLoop[] = [];

  private constructor(
    readonly lab: Lab,
    readonly etcd: EtcdCluster,
    readonly spec: ReleaseSpec,
    public placement: string[],
  ) {
    const { namespace, name } = spec;
    this.podNames = etcd.members.map((member) => member.name);
    this.podsPath = `/api/v1/namespaces/${namespace}/pods`;
    this.claimsPath = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
    this.setPath = `/apis/apps/v1/namespaces/${namespace}/statefulsets/${name}`;
    this.quorum = `${namespace}.${name}`;
    const groups = ['system:masters'];
    this.kubelet = lab.apiAs({ name: 'system:node:stand-in', groups });
    this.controller = lab.apiAs({ name: 'system:serviceaccount:kube-system:statefulset-controller', groups });
  }

  static async install(
    lab: Lab,
    { placement = [], member, losesConfirmation = false, ...options }: BitnamiOptions = {},
  ): Promise<Bitnami> {
    const spec = { ...DEFAULTS, ...options };
    const serviceAddress = lab.site.nextAddress();
    // Every member also advertises the Service, which leads to any of them.
    const extraClientUrls = [`${spec.tls ? 'https' : 'http'}://${serviceAddress}:${CLIENT_PORT}`];
    const members = Array.from({ length: spec.replicas }, (_, i) => ({
      name: `${spec.name}-${i}`,
      extraClientUrls,
      ...member,
    }));
    const security = { tls: spec.tls && ('ecdsa' as const), password: spec.password || undefined };
    const { version } = lab.etcd.options;
    const etcd = await EtcdCluster.start(
      { members, serviceAddress, ...security, version, flags: ['--bcrypt-cost=4'] },
      lab.site,
    );
    await Balancer.start(lab.site, { host: serviceAddress, port: CLIENT_PORT }, () =>
      etcd.awake().map(({ address }) => ({ host: address, port: CLIENT_PORT })),
    );
    const release = new Bitnami(lab, etcd, spec, placement);
    release.losesConfirmation = losesConfirmation;
    await release.createObjects();
    release.startLoops();
    await release.untilReady();
    return release;
  }

  /** Its entry under the guard's `statefulSets`.  */
  get settings(): Record<string, unknown> {
    const { namespace, name, tls } = this.spec;
    return { namespace, name, ...(tls && { tls: { secretName: `${name}-tls` } }) };
  }

  pod(name: string): Promise<any> {
    return this.lab.api.find(`${this.podsPath}/${name}`);
  }

  /** Waits until the Pod is in CrashLoopBackOff, and gives the reason. */
  untilCrashLooping(name: string): Promise<string> {
    return this.lab.site.until(
      async () => (await this.pod(name))?.status.containerStatuses?.[0].state.waiting?.message,
      `${name} to crash-loop`,
    );
  }

  async untilReady(): Promise<void> {
    await this.lab.site.until(async () => {
      const pods = await Promise.all(this.podNames.map((name) => this.pod(name)));
      return pods.every((pod) => isReady(pod) && !isTerminating(pod));
    }, `every Pod of ${this.quorum} to be ready`);
  }

  /** Stops its controllers and members, and leaves its objects. */
  async stop(): Promise<void> {
    this.loops.forEach((loop) => loop.stop());
    this.holdsStarts = true;
    await this.etcd.stop();
  }

  noteStop(pod: string): void {
    const isDown = (name: string): boolean => {
      const member = this.etcd.member(name);
      return !member.running || this.stopping.has(member.daemon);
    };
    this.stops.push({ pod, alsoDown: this.podNames.filter((name) => name !== pod && isDown(name)) });
    this.stopping.add(this.etcd.member(pod).daemon);
  }

  private async createObjects(): Promise<void> {
    const { lab, spec } = this;
    const { files } = this.etcd;
    const createSecret = (name: string, stringData: object): Promise<unknown> =>
      lab.api.create(`/api/v1/namespaces/${spec.namespace}/secrets`, { metadata: { name }, stringData });
    await lab.createNamespace(spec.namespace);
    if (spec.password) await createSecret(spec.name, { 'etcd-root-password': spec.password });
    if (files) {
      const [ca, cert, key] = [files.cacert, files.cert, files.key].map((file) => readFileSync(file, 'utf8'));
      await createSecret(`${spec.name}-tls`, { 'ca.crt': ca, 'tls.crt': cert, 'tls.key': key });
    }
    await lab.api.create(`/apis/apps/v1/namespaces/${spec.namespace}/statefulsets`, statefulSetManifest(spec));
  }

  private startLoops(): void {
    const { site } = this.lab;
    const pods = this.podNames.map((name) => new BitnamiPod(this, name));
    this.loops.push(new ControlLoop(site, () => this.reconcileSet()));
    this.loops.push(...pods.map((pod) => new ControlLoop(site, () => pod.reconcile())));
  }

  private async reconcileSet(): Promise<void> {
    const api = this.controller;
    const [set, listed] = await Promise.all([api.find(this.setPath), api.list(this.podsPath)]);
    if (!set) return;
    const revision = createHash('sha1').update(JSON.stringify(set.spec.template)).digest('hex').slice(0, 10);
    const pods = this.podNames.map((name) => listed.find((pod) => pod.metadata.name === name));
    for (const pod of pods.splice(set.spec.replicas))
      if (pod && !isTerminating(pod)) await api.delete(`${this.podsPath}/${pod.metadata.name}`);
    for (const [ordinal, pod] of pods.entries()) if (!pod) await this.createPod(set, ordinal, revision);
    if (set.spec.updateStrategy.type !== 'RollingUpdate') return;
    for (const pod of pods.toReversed()) {
      if (!pod || isTerminating(pod)) return;
      if (pod.metadata.labels['controller-revision-hash'] !== revision) {
        return api.delete(`${this.podsPath}/${pod.metadata.name}`);
      }
      if (!isReady(pod)) return;
    }
  }

  private async createPod(set: any, ordinal: number, revision: string): Promise<void> {
    const api = this.controller;
    const name = this.podNames[ordinal]!;
    const claimPath = `${this.claimsPath}/data-${name}`;
    const claim = await api.find(claimPath);
    // A deleted claim is protected for as long as its Pod exists.
    if (claim && isTerminating(claim)) await api.patch(claimPath, { metadata: { finalizers: null } });
    if (!claim || isTerminating(claim)) await api.create(this.claimsPath, claimManifest(`data-${name}`));
    const open = (await api.list(NODES))
      .filter((node) => isReady(node) && !node.spec.unschedulable && !node.spec.taints)
      .map((node) => node.metadata.name)
      .filter((candidate) => this.placement.length === 0 || this.placement.includes(candidate));
    const nodeName = open.find((candidate) => candidate === this.placement[ordinal]) ?? open[0];
    const isLost = claim && !isTerminating(claim) && this.lostClaims.has(claim.metadata.uid);
    if (nodeName) await api.create(this.podsPath, podManifest(set, name, isLost ? undefined : nodeName, revision));
  }
}

/** One control-plane machine and the workers w1 and w2, with etcd-0 and etcd-1 both on w1. */
export async function startStatefulSetLab(
  release: BitnamiOptions = {},
  options: LabOptions = {},
): Promise<{ lab: Lab; bitnami: Bitnami }> {
  const lab = await startLab({ machines: ['cp1'], workers: ['w1', 'w2'], ...options });
  try {
    return { lab, bitnami: await Bitnami.install(lab, { placement: ['w1', 'w1', 'w2'], ...release }) };
  } catch (error) {
    await lab.stop();
    throw error;
  }
}
