import { dirname } from 'node:path/posix';
import { until, type Lab } from '../../lab/index.js';
import { expectExit, startCli, type Running } from '../support/operator.js';

const PODS = '/api/v1/namespaces/apps/pods';
const HOLD = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/hold';
const MAX_TRIES = 4;

/** A Pod with no controller. No kubelet ends it, so it holds a drain until `endPod`. */
export async function runPod(lab: Lab, nodeName: string): Promise<void> {
  await lab.createNamespace('apps');
  const spec = { nodeName, containers: [{ name: 'web', image: 'web' }] };
  await lab.api.create(PODS, { metadata: { name: 'web' }, spec });
}

export async function endPod(lab: Lab): Promise<void> {
  await lab.api.request('DELETE', `${PODS}/web`, { gracePeriodSeconds: 0 });
}

/** Starts `retire`, and returns once it is waiting for the Pod. */
export async function retireUntilDraining(lab: Lab, nodeName: string, etcd = false): Promise<Running> {
  const run = startCli(lab, ['retire', nodeName, '--yes', '--drain-flag=--force'], { etcd });
  await until(async () => (await lab.api.get(`${PODS}/web`)).metadata.deletionTimestamp, 'the Pod to be evicted');
  return run;
}

/**
 * Retires a Node just after another member has restarted: for 5 s, etcd does not count that one as connected. A slow
 * machine can miss those 5 s, and the guard's report can still show that member as down, so that the member is kept.
 * It then tries again. Gives the last output.
 */
export async function retireJustAfterARestart(
  lab: Lab,
  given: { restarted: string; retired: string; etcd: boolean; restore: () => Promise<void> },
): Promise<string> {
  for (let tries = 1; ; tries += 1) {
    const { id } = lab.member(given.retired);
    await runPod(lab, given.retired);
    const run = await retireUntilDraining(lab, given.retired, given.etcd);
    await lab.member(given.restarted).restart();
    await endPod(lab);
    const result = await run.result;
    const sawRestart = result.stderr.includes('QuorumAtRisk');
    const { stdout } = expectExit(result, sawRestart ? 1 : 0);
    expect((await lab.etcd.ids()).includes(id)).toBe(sawRestart);
    if (stdout.includes('EtcdRefused') || tries === MAX_TRIES) return stdout;
    await given.restore();
  }
}

/** The guard stays alive and reporting, but every change to a removal's status is turned away. */
export async function holdRemovals(lab: Lab): Promise<void> {
  const webhook = {
    name: 'hold.example.com',
    rules: [
      {
        apiGroups: ['etcdguard.dev'],
        apiVersions: ['*'],
        operations: ['UPDATE'],
        resources: ['etcdmemberremovals/status'],
      },
    ],
    clientConfig: { url: `https://${lab.site.nextAddress()}:1` },
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  await lab.api.create(dirname(HOLD), { metadata: { name: 'hold' }, webhooks: [webhook] });
}

export async function releaseRemovals(lab: Lab): Promise<void> {
  await lab.api.request('DELETE', HOLD);
}
