import { spawn } from 'node:child_process';
import { delimiter } from 'node:path';
import { createInterface } from 'node:readline';
import type { NodeFacts } from '../../core/model.js';
import { GATE_LABEL } from '../../core/names.js';
import { UsageError } from '../../core/runtime.js';
import { kubeconfigPaths } from '../../kube/kubeconfig-paths.js';
import { printLine, printNote } from '../output/printer.js';
import type { Session } from '../session.js';

/** kubectl's own --timeout does not cover its first calls to the API server. */
const KUBECTL_GRACE_MS = 10_000;

/** kubectl on the same kubeconfig and context as this command. Resolves to whether it succeeded. */
export function kubectl(
  { flags, context, cluster }: Session,
  args: string[],
  { quiet = false, timeoutMs = 0 },
): Promise<boolean> {
  const paths = kubeconfigPaths(flags, context);
  // KUBECONFIG cannot hold a path with its separator in it, and --kubeconfig cannot hold a list.
  const connectionFlags =
    paths.length === 0
      ? []
      : [`--context=${cluster.api.contextName}`, ...(paths.length === 1 ? [`--kubeconfig=${paths.join('')}`] : [])];
  const env = { ...context.env, KUBECONFIG: paths.join(delimiter) };
  return new Promise((resolve, reject) => {
    const child = spawn('kubectl', [...args, ...connectionFlags], {
      env,
      signal: context.signal,
      timeout: timeoutMs + KUBECTL_GRACE_MS,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    createInterface({ input: child.stdout }).on('line', (line) => quiet || printLine(context, `  ${line}`));
    createInterface({ input: child.stderr }).on('line', (line) => printNote(context, `  ${line}`));
    child.on('close', (code) => resolve(code === 0));
    child.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT')
        reject(new UsageError('retire drains with kubectl, which is not on PATH; nothing was changed'));
      else if (error.name !== 'AbortError') reject(new Error('cannot run kubectl', { cause: error }));
    });
  });
}

export async function assertKubectl(session: Session): Promise<void> {
  if (!(await kubectl(session, ['version', '--client'], { quiet: true })))
    throw new Error('kubectl does not run; nothing was changed');
}

const POD_SELECTOR = '--pod-selector=';

/** The drain leaves the gate, which asks whether the host may go off. Here its member is removed before it does. */
export function drainArguments(node: NodeFacts, timeoutMs: number, more: string[]): string[] {
  const selector = more.findLast((flag) => flag.startsWith(POD_SELECTOR) && flag !== POD_SELECTOR);
  return [
    ...['drain', node.name, '--ignore-daemonsets', '--delete-emptydir-data'],
    // To kubectl, a timeout of 0 is none.
    `--timeout=${Math.max(1, Math.ceil(timeoutMs / 1000))}s`,
    // A dead kubelet never confirms that a Pod has stopped.
    ...(node.ready ? [] : ['--skip-wait-for-delete-timeout=1']),
    ...more.filter((flag) => !flag.startsWith(POD_SELECTOR)),
    `${selector === undefined ? POD_SELECTOR : `${selector},`}!${GATE_LABEL}`,
  ];
}
