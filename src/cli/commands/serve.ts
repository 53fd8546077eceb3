import { X509Certificate } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type http from 'node:http';
import { hostname } from 'node:os';
import { CertificateManager, type CertificateManagerOptions } from '../../certs/manager.js';
import { PathKeeper } from '../../certs/path-keeper.js';
import { WebhookAimer } from '../../companion/aim.js';
import { keepArmed } from '../../companion/arm.js';
import type { CompanionParts } from '../../companion/reconcile-options.js';
import { CompanionService } from '../../companion/service.js';
import { loadSettings } from '../../config/config-file.js';
import { poll } from '../../core/poll.js';
import { describeError, type Log, UsageError } from '../../core/runtime.js';
import { EventThrottle } from '../../kube/event-throttle.js';
import { KubeEvents } from '../../kube/events.js';
import { TrailStore } from '../../kube/trail-store.js';
import { TrailWriter } from '../../kube/trail-writer.js';
import { WebhookPaths } from '../../kube/webhook-paths.js';
import { Metrics } from '../../metrics/metrics.js';
import { createMetricsServer } from '../../metrics/server.js';
import { connectCluster, guardControlPlane } from '../../observe/connect.js';
import type { ControlPlaneObserver } from '../../observe/control-plane.js';
import { GuardedSets } from '../../observe/guarded-sets.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import { systemClock } from '../../runtime/clock.js';
import { createLogger } from '../../runtime/logger.js';
import { collectGarbageWhileIdle } from '../../runtime/memory.js';
import { readText } from '../../runtime/text.js';
import { handlerOver } from '../../webhook/assemble.js';
import { drain, listen, parseAddress } from '../../webhook/http/listener.js';
import { REJECTION_CODES } from '../../webhook/http/review.js';
import { createWebhookServer } from '../../webhook/http/server.js';
import { answerUnproven } from '../../webhook/unproven.js';
import { type CommonFlags, type Context, EXIT, type ExitCode } from '../context.js';

export interface ServeFlags extends CommonFlags {
  listen: string;
  metricsListen?: string;
  nodeName?: string;
}

const DEFAULT_METRICS_ADDRESS = '127.0.0.1:8080';
const START_RETRY_MS = 1000;

function readClientCA(path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  try {
    const text = readText(path);
    new X509Certificate(text);
    return text;
  } catch (cause) {
    throw new UsageError(`webhook.clientCAFile: ${path} is not a readable PEM certificate`, { cause });
  }
}

function webhookOver(
  plane: ControlPlaneObserver,
  sets: StatefulSetObserver[],
  parts: CompanionParts & { metrics: Metrics; proof: PathKeeper },
): ReturnType<typeof createWebhookServer> {
  const { settings, log, metrics, proof } = parts;
  const handle = handlerOver(plane, sets, {
    ...parts,
    clock: systemClock,
    onDecision: (record) => metrics.decided(record),
  });
  const clientCA = readClientCA(settings.webhook.clientCAFile);
  for (const code of REJECTION_CODES) metrics.rejectedReview(code, 0);
  return createWebhookServer({
    proof,
    handle,
    answerUnproven: (review) => answerUnproven(review, settings),
    log,
    clientCA,
    onRejected: (code) => metrics.rejectedReview(code),
  });
}

/**
 * If the address was given, failing to listen on it is an error. The default address is often taken on a host network,
 * so the guard then runs without it.
 */
async function listenForMetrics(server: http.Server, given: string | undefined, log: Log): Promise<string | undefined> {
  const address = parseAddress(given ?? DEFAULT_METRICS_ADDRESS, '--metrics-listen');
  return listen(server, address, '--metrics-listen').catch((error: unknown) => {
    if (given !== undefined) throw error;
    log.warn({ code: 'MetricsNotServed' }, describeError(error));
    return undefined;
  });
}

function certificatesFor(
  { cluster, settings, namespace, log }: CompanionParts,
  onChange: CertificateManagerOptions['onChange'],
): CertificateManager {
  const names = { namespace, configurationName: settings.webhook.configurationName };
  return new CertificateManager({
    api: cluster.api,
    ...names,
    ...settings.certificates,
    clock: systemClock,
    log,
    onChange,
  });
}

function expiriesOf(
  certificates: CertificateManager,
  etcd: { clientNotAfter?: number },
): Record<string, number | undefined> {
  const current = certificates.current();
  return { serving: current?.notAfter, ca: current?.caNotAfter, 'etcd-client': etcd.clientNotAfter };
}

export async function serve(flags: ServeFlags, context: Context): Promise<ExitCode> {
  const settings = loadSettings(flags);
  const address = parseAddress(flags.listen, '--listen');
  const { namespace } = flags;
  const log = createLogger(settings.logLevel);
  const cluster = connectCluster(flags, context);
  const plane = guardControlPlane(cluster, settings, flags.hostRoot);
  const sets = new GuardedSets(cluster, settings, namespace);
  const metrics = new Metrics();
  const events = new KubeEvents(cluster.api, systemClock, log);
  const trail = new TrailWriter({ store: new TrailStore(cluster.api, namespace), clock: systemClock, log });
  // A restarted replica has its old identity, and takes its Lease back without waiting for it to run out.
  const identity = `${hostname()}/${flags.listen}`;
  const parts = { cluster, settings, namespace, identity, events, trail, log, metrics };
  const companion = new CompanionService(plane, sets, parts, flags);
  const throttle = new EventThrottle(events, systemClock);
  const paths = new WebhookPaths(cluster.api, settings.webhook.configurationName);
  const proof = new PathKeeper({ paths, clock: systemClock, log });
  const webhook = webhookOver(plane.observer, sets.observers, { ...parts, events: throttle, proof });
  const certificates = certificatesFor(parts, webhook.useCertificate);
  let certificateFault = 'none has been issued yet';
  const whyNotReady = (): string | undefined => {
    if (context.signal.aborted) return 'Stopping';
    if ((certificates.current()?.notAfter ?? 0) < systemClock.now())
      return `NoCertificate: ${certificates.current() ? 'it has expired' : certificateFault}`;
    return webhook.server.listening ? companion.whyNotReady() : 'Starting';
  };
  const expiries = (): Record<string, number | undefined> => expiriesOf(certificates, plane.connections);
  const monitor = createMetricsServer(metrics, { isLeading: () => companion.isLeading(), expiries }, whyNotReady);
  const metricsAddress = await listenForMetrics(monitor, flags.metricsListen, log);
  metrics.includeProcess();
  collectGarbageWhileIdle();

  const failed = new AbortController();
  const signal = AbortSignal.any([context.signal, failed.signal]);
  // Every loop listens to it, and there is one for each etcd.
  setMaxListeners(0, signal);
  // Removals do not wait for a certificate.
  const running = Promise.all([companion.run(signal), throttle.run(signal), trail.run(signal)]);
  try {
    const onFault = (error: unknown): void => {
      const cause = describeError(error);
      if (cause !== certificateFault) log.error({ code: 'NoCertificate' }, `the webhook cannot start: ${cause}`);
      certificateFault = cause;
    };
    // The chart may still be arriving, or the API server restarting, so a failure is logged once and tried again.
    const sync = (): Promise<void> => certificates.sync().catch(onFault);
    await poll(systemClock, { everyMs: START_RETRY_MS, signal }, sync, () => certificates.current() !== undefined);
    if (!signal.aborted) {
      // A review of a Pod whose StatefulSet is not known yet would be admitted.
      await sets.tried;
      const aimer = new WebhookAimer(parts, sets, paths.changes);
      await aimer.sync();
      await proof.sync();
      const listening = await listen(webhook.server, address, '--listen');
      const fields = { code: 'Serving', listen: listening, metricsListen: metricsAddress, mode: settings.mode };
      log.info(fields, `serving on ${listening}`);
      const isWorking = (): boolean => companion.isLeading() && whyNotReady() === undefined;
      const isOnLoopback = flags.nodeName !== undefined && ['0.0.0.0', '::'].includes(address.host ?? '::');
      const watching = { api: cluster.api, clock: systemClock, log, timeoutMs: settings.timing.watchTimeout };
      await Promise.all([
        certificates.run(signal),
        certificates.watch(watching, signal),
        proof.run(watching, signal),
        aimer.run(() => companion.isLeading(), signal),
        keepArmed(parts, isWorking, isOnLoopback ? address.port : undefined, signal),
      ]);
    }
  } finally {
    failed.abort();
    await Promise.all([drain(webhook.server), running]);
    await Promise.all([events.flush(), trail.flush(), drain(monitor)]);
  }
  log.info({ code: 'Stopped' }, 'stopped');
  return EXIT.ok;
}
