import type { Settings } from '../config/settings.js';
import { drainOf } from '../core/claims/claim.js';
import { GATE_TEMPLATE, needsGate } from '../core/gates.js';
import { isTerminating } from '../core/nodes.js';
import type { ControlPlaneView } from '../core/view.js';
import { count } from '../core/wording/text.js';
import type { KubeApi } from '../kube/api.js';
import { readGatePods, readGateTemplate } from '../kube/gates.js';
import { DRAINS_WEBHOOK } from '../kube/local-webhook.js';
import { type CheckResult, failed, passed, skipped } from './check-result.js';
import type { Webhook } from './installation.js';

interface Installed {
  namespace: string;
  settings: Settings;
  webhooks: Webhook[];
}

/** A member's Node with no gate can be drained at any time, and nothing is asked. */
export async function checkGates(
  api: KubeApi,
  view: ControlPlaneView,
  { namespace, settings, webhooks }: Installed,
): Promise<CheckResult> {
  if (!settings.policy.gateDrains) return skipped('gates', 'Drains are not gated: policy.gateDrains is false.');
  if (view.topology !== 'Stacked') return passed('gates', 'No Node hosts a guarded member, so none needs a gate.');
  const [template, pods] = await Promise.all([readGateTemplate(api, namespace), readGatePods(api, namespace)]);
  const nodes = view.hosts.filter((node) => needsGate(view, node) && !isTerminating(node));
  const isAsked = webhooks.some(({ name }) => name === DRAINS_WEBHOOK);
  const drained = nodes.filter((node) => drainOf(view.claims, node)).map(({ name }) => name);
  const open = nodes
    .map(({ name }) => name)
    .filter((name) => !isAsked || !(drained.includes(name) || pods.some(({ spec }) => spec?.nodeName === name)));
  if (open.length === 0) {
    const away =
      drained.length === 0 ? '' : ` ${drained.join(', ')} is drained, and gets its gate back at the uncordon.`;
    return passed('gates', `Drains of ${count(nodes.length, "member's Node")} wait for etcd.${away}`);
  }
  const text =
    template && isAsked
      ? "Look for GateNotKept in the guard's log. It says why the Pod cannot be made, such as a quota or an admission policy"
      : `Apply the chart again: the cluster lacks ${template ? 'the webhook for drains' : `the PodTemplate ${namespace}/${GATE_TEMPLATE}`}`;
  return failed('gates', 'NoGate', `There is no gate on ${open.join(', ')}, so a drain there does not wait for etcd.`, {
    text,
  });
}
