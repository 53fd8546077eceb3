import { CodedError } from '../../core/errors.js';
import type { Host } from '../../core/model.js';
import { isTerminating, primaryAddress, runsApiServer } from '../../core/nodes.js';
import { describeError } from '../../core/runtime.js';
import type { ControlPlaneView } from '../../core/view.js';
import { isForbidden } from '../../kube/api-error.js';
import { retryable } from '../../kube/retryable.js';
import { systemClock } from '../../runtime/clock.js';
import { printLine } from '../output/printer.js';
import type { Session } from '../session.js';

const RETRY_MS = 500;
/** Long enough for a load balancer to drop a dead API server, or for each of the others to be tried. */
const API_RETRY_MS = 90_000;

/** The API server that we talk to may be the one that goes down with the member. */
export function allowOtherApiServers({ cluster }: Session, view: ControlPlaneView, leaving: Host[]): void {
  const staying = view.hosts.filter(
    (node) =>
      node.ready && runsApiServer(node) && !isTerminating(node) && !leaving.some(({ name }) => name === node.name),
  );
  cluster.api.failOverTo(staying.flatMap(primaryAddress));
}

/** Even with no time left, one try gets this long. */
const LAST_TRY_MS = 2000;

async function within<T>(deadline: number, work: Promise<T>): Promise<T> {
  const done = new AbortController();
  const late = systemClock.sleep(Math.max(LAST_TRY_MS, deadline - systemClock.now()), done.signal).then(() => {
    throw new CodedError('TimedOut', 'the API server or etcd did not answer within --timeout');
  });
  return Promise.race([work, late]).finally(() => done.abort());
}

/** Repeats something that is safe to repeat, while the API server is out of reach, and never past `until`. */
export async function retryOnApiError<T>(
  { cluster, context }: Session,
  until: number,
  attempt: () => Promise<T>,
): Promise<T> {
  const deadline = Math.min(until, systemClock.now() + API_RETRY_MS);
  const isRetryable = retryable(systemClock);
  for (let faults = 0; ; faults += 1) {
    try {
      const result = await within(until, attempt());
      if (faults > 0) printLine(context, `Going on through the API server at ${cluster.api.connection.address}.`);
      return result;
    } catch (error) {
      if (!isRetryable(error) || systemClock.now() > deadline || context.signal.aborted) throw error;
      const fault = isForbidden(error)
        ? 'refuses, and may be starting; trying again'
        : 'does not answer; trying again, and any others';
      if (faults === 0) printLine(context, `The API server ${fault}: ${describeError(error)}`);
      await systemClock.sleep(RETRY_MS, context.signal);
    }
  }
}
