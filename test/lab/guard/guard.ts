import { fileURLToPath } from 'node:url';
import { Balancer } from '../balancer.js';
import { succeed, type CommandResult } from '../command.js';
import { guardAnnotations } from '../kube/audit-log.js';
import { nodePath } from '../kube/nodes.js';
import type { CliOptions, Lab } from '../lab.js';
import { sharesCores } from '../site.js';
import { until } from '../until.js';
import { Replica } from './replica.js';

export interface GuardProgram {
  node: string;
  entryPoint: string;
}

export interface GuardOptions extends Partial<GuardProgram> {
  /** Both the chart's values and the config file. */
  settings?: Record<string, any>;
  /** For the chart alone. */
  values?: Record<string, any>;
  chart?: string;
  /** Default: 1, which the API server calls directly. Several sit behind a balancer in this process. */
  replicas?: number;
  /** The machines whose members `--endpoints` names. Default: those awake at each start. False: no etcd flags. */
  etcd?: string[] | false;
  /** More flags for `serve`. They come last. */
  args?: string[];
  nodeArgs?: string[];
  env?: NodeJS.ProcessEnv;
  /** False installs the chart and starts nothing. */
  start?: boolean;
}

export interface PublishedFinding {
  code: string;
  subject: string;
  message: string;
  fix: { text: string; command?: string }[];
}

const fromRoot = (path: string): string => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

export const DEFAULT_PROGRAM: GuardProgram = { node: process.execPath, entryPoint: fromRoot('dist/cli/main.js') };
/** For `node --import`: it shifts the wall clock by LAB_CLOCK_SKEW_MS. */
export const SKEWED_CLOCK = fromRoot('test/lab/guard/skewed-clock.js');
export const QUORUMS = '/apis/etcdguard.dev/v1alpha1/etcdquorums';
export const REMOVALS = '/apis/etcdguard.dev/v1alpha1/etcdmemberremovals';
export const WEBHOOK_CONFIGURATION = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/etcd-guard';

const RELEASE = 'etcd-guard';
const WEBHOOK_PORT = 8443;

/** The chart, installed with `webhook.url`, and `serve` running under the chart's ServiceAccount. */
export class Guard {
  readonly host: string;
  readonly url: string;
  readonly replicas: Replica[];
  /** The ServiceAccount's: one for each API server, which the replicas take in turn. */
  kubeconfigs: string[] = [];
  /** What the chart last rendered. */
  manifests = '';
  balancer?: Balancer;

  private constructor(
    readonly lab: Lab,
    public options: GuardOptions,
  ) {
    const { replicas = 1 } = options;
    const firstPort = replicas === 1 ? WEBHOOK_PORT : WEBHOOK_PORT + 1;
    this.host = lab.site.nextAddress();
    this.url = `https://${this.host}:${WEBHOOK_PORT}`;
    this.replicas = Array.from({ length: replicas }, (_, index) => new Replica(this, index, firstPort + index));
  }

  static async install(lab: Lab, options: GuardOptions): Promise<Guard> {
    const guard = new Guard(lab, options);
    const { host, replicas } = guard;
    if (replicas.length > 1) {
      guard.balancer = await Balancer.start(lab.site, { host, port: WEBHOOK_PORT }, () =>
        replicas.filter(({ serving }) => serving).map(({ port }) => ({ host, port })),
      );
    }
    await lab.createNamespace(RELEASE);
    await guard.applyChart();
    guard.kubeconfigs = await Promise.all(
      lab.apiServers.map(({ url }) => lab.serviceAccountKubeconfig(RELEASE, RELEASE, url)),
    );
    if (options.start ?? true) await guard.start();
    return guard;
  }

  /** Starts every replica that is not running, and waits until the API server calls one. */
  async start(): Promise<void> {
    await Promise.all(this.replicas.filter(({ daemon }) => !daemon?.running).map((replica) => replica.start()));
    await this.untilCalled();
  }

  async kill(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.kill()));
  }

  /** SIGTERM, which hands over the Lease: after `kill` the next leader has to wait it out. */
  async stop(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.stop()));
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** An upgrade: the given options replace the old ones of the same names. */
  async reconfigure(changes: Omit<GuardOptions, 'replicas' | 'start'>): Promise<void> {
    await this.stop();
    this.options = { ...this.options, ...changes };
    await this.applyChart();
    await this.start();
  }

  /** `lab.cli`, with this guard's program. */
  cli(args: string[], options: CliOptions = {}): Promise<CommandResult> {
    return this.lab.cli(args, { node: this.options.node, entryPoint: this.options.entryPoint, ...options });
  }

  logs(): any[] {
    return this.replicas.flatMap((replica) => replica.logs());
  }

  quorum(name = 'control-plane'): Promise<any> {
    return this.lab.api.find(`${QUORUMS}/${name}`);
  }

  async findings(quorum?: string): Promise<PublishedFinding[]> {
    return (await this.quorum(quorum))?.status?.findings ?? [];
  }

  /** Waits for a finding with this code, and if given, this subject and a message that matches. */
  untilFinding(
    code: string,
    filter: { subject?: string; message?: RegExp; quorum?: string } = {},
  ): Promise<PublishedFinding> {
    const { subject, message = /^/, quorum } = filter;
    return until(async () => {
      const findings = await this.findings(quorum);
      const found = findings.find(
        (each) => each.code === code && (subject ?? each.subject) === each.subject && message.test(each.message),
      );
      if (found) return found;
      throw new Error(`the findings are ${JSON.stringify(findings.map((each) => `${each.code}: ${each.message}`))}`);
    }, `the finding ${code}`);
  }

  /** Waits until the guard reports this many voters, no finding and no reservation. */
  async untilHealthy(voters = 3, quorum?: string): Promise<void> {
    await until(async () => {
      const { status } = await this.quorum(quorum);
      if (status.state === 'Healthy' && status.voters === voters && !status.reservations?.length) return true;
      throw new Error(JSON.stringify(status));
    }, `the guard to report ${voters} healthy voters`);
  }

  removals(): Promise<any[]> {
    return this.lab.api.list(REMOVALS);
  }

  async caBundle(): Promise<string> {
    const { webhooks } = await this.lab.api.get(WEBHOOK_CONFIGURATION);
    return atob(webhooks[0].clientConfig.caBundle ?? '');
  }

  /** The path on which the API server calls the guard now, with its secret. */
  async path(): Promise<string> {
    const { webhooks } = await this.lab.api.get(WEBHOOK_CONFIGURATION);
    return new URL(webhooks[0].clientConfig.url).pathname;
  }

  /** Sends dry-run deletes until the audit log shows the guard's decision on one. */
  async untilCalled(): Promise<void> {
    const { lab } = this;
    const [name] = await lab.nodes.names();
    if (name === undefined) throw new Error('It takes a Node to see whether the guard is being called');
    const sent = new Set<unknown>();
    await until(async () => {
      const reply = await lab.api.request('DELETE', `${nodePath(name)}?dryRun=All`);
      sent.add(reply.headers['audit-id']);
      if (lab.audit().some((event) => sent.has(event.auditID) && guardAnnotations(event).decision)) return true;
      throw new Error(`no decision was audited; the last reply was ${reply.status} ${reply.message}`);
    }, 'the API server to call the guard');
  }

  serveCommand(replica: number, listenFlags: string[]): string[] {
    const { lab, options } = this;
    const through = options.etcd ? options.etcd.map((name) => lab.member(name)) : undefined;
    return [
      options.node ?? DEFAULT_PROGRAM.node,
      // As in the Dockerfile. With any flag of its own, V8 compiles the program anew.
      ...(sharesCores() ? [] : ['--heap-growing-percent=50', '--expose-gc']),
      ...(options.nodeArgs ?? []),
      options.entryPoint ?? DEFAULT_PROGRAM.entryPoint,
      'serve',
      ...['--kubeconfig', this.kubeconfigs[replica % this.kubeconfigs.length]!],
      ...['--config', lab.site.write(`guard-${this.host}-${replica}.yaml`, JSON.stringify(options.settings ?? {}))],
      ...listenFlags,
      ...(options.etcd === false ? [] : lab.etcd.clientFlags(through)),
      ...(options.args ?? []),
    ];
  }

  async applyChart(): Promise<void> {
    const { lab, options } = this;
    const valueFiles = Object.entries({ settings: options.settings, values: options.values }).flatMap(
      ([name, values]) => ['--values', lab.site.write(`chart-${name}.yaml`, JSON.stringify(values ?? {}))],
    );
    const template = [
      ...['template', RELEASE, options.chart ?? fromRoot('deploy/chart'), '--include-crds', '--no-hooks'],
      ...['--namespace', RELEASE, '--kube-version', lab.kubernetesVersion],
      ...[...valueFiles, '--set', `webhook.url=${this.url}`],
    ];
    this.manifests = await succeed(lab.helm(template), 'helm template');
    await succeed(lab.kubectl(['apply', '-f', '-'], { input: this.manifests }), 'kubectl apply');
    for (const path of [QUORUMS, REMOVALS]) await until(() => lab.api.list(path), `${path} to be served`);
  }
}
