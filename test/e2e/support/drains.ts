import { type CommandResult, type Lab, until } from '../../lab/index.js';
import type { Running } from './operator.js';

export const GUARD_PODS = '/api/v1/namespaces/etcd-guard/pods';

export const gatesOf = (lab: Lab): Promise<any[]> => lab.api.list(`${GUARD_PODS}?labelSelector=etcdguard.dev/gate`);

export async function untilGates(lab: Lab, nodes: string[]): Promise<void> {
  await until(async () => {
    const found = (await gatesOf(lab)).map(({ spec }) => spec.nodeName).sort();
    if (found.join() !== nodes.join()) throw new Error(`there are gates on [${found.join()}]`);
    return true;
  }, `gates on [${nodes.join()}]`);
}

export function drain(lab: Lab, node: string, ...flags: string[]): Promise<CommandResult> {
  return lab.kubectl(['drain', node, '--ignore-daemonsets', '--delete-emptydir-data', ...flags]);
}

/** A drain whose output can be followed while it waits. */
export function startDrain(lab: Lab, node: string): Omit<Running, 'signal'> {
  let output = '';
  const result = lab.kubectl(['drain', node, '--ignore-daemonsets'], {
    onSpawn: (child) => child.stderr!.on('data', (text: string) => (output += text)),
  });
  return {
    result,
    output: () => output,
    untilPrinted: (pattern) => until(() => (expect(output).toMatch(pattern), true), `the drain to print ${pattern}`),
  };
}
