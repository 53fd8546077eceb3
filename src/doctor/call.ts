import { memberOn } from '../core/members.js';
import type { NodeFacts } from '../core/model.js';
import { isTerminating, looksLikeEtcdHost, overrideOf } from '../core/nodes.js';
import { ownerKindOf } from '../core/profiles/machines.js';
import type { ControlPlaneView } from '../core/view.js';
import type { Step } from '../core/wording/text.js';
import type { CallProblem } from '../kube/api-failure.js';
import type { KubeApi } from '../kube/api.js';
import { type DryRun, dryRunDelete, dryRunRegistration } from '../kube/dry-runs.js';
import { RENEW, RESTORE_BUNDLE } from './certificate.js';
import { type CheckCode, type CheckResult, failed, passed, skipped } from './check-result.js';
import { addressOf, type Webhook } from './installation.js';

export interface CallEvidence {
  registration: DryRun;
  /** `expected`: the Node hosts a member, so a guard that is called always has something to say. */
  deletion?: DryRun & { node: string; expected: boolean };
}

const OPEN_THE_WAY: Step = {
  text: 'Let the API servers reach that port: look at host firewalls, security groups and NetworkPolicies',
};

const CALL_PROBLEMS: Record<CallProblem, { code: CheckCode; why: string; fix: Step }> = {
  'certificate-expired': {
    code: 'CertificateExpired',
    why: "the guard's certificate is out of date, or a clock is wrong",
    fix: RENEW,
  },
  'unknown-authority': { code: 'WrongCA', why: "caBundle did not sign the guard's certificate", fix: RESTORE_BUNDLE },
  'certificate-invalid': {
    code: 'CertificateInvalid',
    why: "the guard's certificate is not for that address",
    fix: RENEW,
  },
  'client-rejected': {
    code: 'ClientCertificateRejected',
    why: "the guard rejects the API server's client certificate",
    fix: { text: "Check webhook.clientCAFile against the API server's admission configuration" },
  },
  'not-listening': {
    code: 'NotListening',
    why: 'nothing listens there',
    fix: { text: 'Check that the guard runs and is ready; if it is, a firewall rejects the port' },
  },
  'no-answer': {
    code: 'Firewall',
    why: 'nothing comes back, as when a firewall drops the packets or the guard hangs',
    fix: OPEN_THE_WAY,
  },
};

export async function sendDryRuns(api: KubeApi, view: ControlPlaneView, webhooks: Webhook[]): Promise<CallEvidence> {
  const timeoutMs = 1000 * Math.max(...webhooks.map(({ timeoutSeconds }) => timeoutSeconds)) + 5000;
  const isStrictlyGuarded = (node: NodeFacts): boolean =>
    looksLikeEtcdHost(node) &&
    !isTerminating(node) &&
    overrideOf(node) === undefined &&
    ownerKindOf(node) === undefined;
  const candidates = view.hosts.filter(isStrictlyGuarded);
  const member = candidates.find((node) => memberOn(view.members, node)?.health === 'healthy');
  const node = member ?? candidates[0];
  const [registration, deletion] = await Promise.all([
    dryRunRegistration(api, timeoutMs),
    node && dryRunDelete(api, node, timeoutMs),
  ]);
  return { registration, deletion: node && deletion && { ...deletion, node: node.name, expected: node === member } };
}

/** `certificate` is that check's result: a webhook that fails open hides its cause, which must then be inferred. */
export function judgeCall(
  { registration, deletion }: CallEvidence,
  webhooks: Webhook[],
  certificate: CheckResult,
  running: boolean,
): CheckResult {
  const runs = [deletion, registration].filter((run) => run !== undefined);
  const cannot = `The API server cannot call the guard at ${addressOf(webhooks)}`;
  const broken = runs.find((run) => run.outcome === 'call-failed');
  if (broken) {
    const { problem, cause } = broken.failure;
    if (problem === undefined) return failed('called', 'NotCalled', `${cannot} (${cause}).`);
    const { code, why, fix } = CALL_PROBLEMS[problem];
    return failed('called', code, `${cannot}: ${why} (${cause}).`, fix);
  }
  const unheard = [deletion?.expected && deletion, registration].find((run) => run && run.outcome === 'passed');
  if (!unheard) {
    if (deletion?.outcome === 'answered')
      return passed('called', `The API server called the guard about a dry-run delete of ${deletion.node}.`);
    return registration.outcome === 'forbidden'
      ? skipped('called', `No dry run could be sent: ${registration.message}`)
      : passed('called', "The API server called the guard about a Node's dry-run registration.");
  }
  const unjudged = `A dry-run ${unheard === registration ? 'registration' : 'delete'} of a Node went through unjudged`;
  if (unheard.tookMs >= 900 * Math.min(...webhooks.map(({ timeoutSeconds }) => timeoutSeconds)))
    return failed(
      'called',
      'Firewall',
      `${unjudged} after the webhook's timeout. ${cannot}, as when a firewall drops the packets.`,
      OPEN_THE_WAY,
    );
  if (certificate.code)
    return failed('called', certificate.code, `${unjudged}. ${cannot}, because of its certificate.`);
  return running
    ? failed('called', 'NotCalled', `${unjudged}, though the guard runs.`, {
        text: "Look for 'Failed calling webhook' in the API server's log, and apply the chart again in case the webhooks were edited",
      })
    : failed('called', 'NotListening', `${unjudged}: the guard is not running.`);
}
