import { poll } from '../../core/poll.js';
import { omitVitals } from '../../core/report.js';
import { describeError, UsageError } from '../../core/runtime.js';
import { systemClock } from '../../runtime/clock.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { printNote, printReport } from '../output/printer.js';
import { withoutAges } from '../output/repeats.js';
import { fleetStatus } from '../status/fleet.js';
import { StatusGatherer } from '../status/gather.js';
import { exitCodeOf, type Status } from '../status/summary.js';
import { statusLines } from '../status/text.js';

export interface StatusFlags extends CommonFlags, ReportFlags {
  watch?: boolean;
  allContexts?: boolean;
  quorum?: string;
}

const WATCH_INTERVAL_MS = 1000;
const CLEAR_SCREEN = '\u001b[H\u001b[2J';

function print(status: Status, flags: StatusFlags, context: Context): void {
  printReport(status, statusLines, flags, context);
  for (const what of status.unknown) printNote(context, `warning: could not read ${what}`);
}

/** A result without the vitals, times and ages, which change all the time. Only a change in the rest is printed. */
function stablePartOf(result: Status | string): string {
  const timeless = (key: string, value: unknown): unknown =>
    ['observedAt', 'lastSeen'].includes(key) ? undefined : omitVitals(key, value);
  return withoutAges(JSON.stringify(result, timeless));
}

/** A terminal is redrawn. Anything else gets a report whenever something has changed: JSON as one line each. */
async function watch(gatherer: StatusGatherer, flags: StatusFlags, context: Context): Promise<ExitCode> {
  const { stdout, signal } = context;
  const redraw = stdout.isTTY && (flags.output ?? 'text') === 'text' && context.env.TERM !== 'dumb';
  let shown: string | undefined;
  const show = (result: Status | string): boolean => {
    if (signal.aborted || (!redraw && stablePartOf(result) === shown)) return false;
    shown = stablePartOf(result);
    if (redraw) stdout.write(CLEAR_SCREEN);
    if (typeof result === 'string') printNote(context, `error: ${result}`);
    else if (flags.output === 'json') stdout.write(`${JSON.stringify(result)}\n`);
    else {
      if (!redraw) stdout.write(flags.output === 'yaml' ? '---\n' : `--- ${result.observedAt}\n`);
      print(result, flags, context);
    }
    return false;
  };
  let last: Status | string = '';
  const gather = async (): Promise<Status | string> =>
    signal.aborted
      ? last
      : (last = await gatherer.gather().catch((error: unknown) => {
          if (error instanceof UsageError) throw error;
          return describeError(error);
        }));
  const result = await poll(systemClock, { everyMs: WATCH_INTERVAL_MS, signal }, gather, show);
  return typeof result === 'string' ? EXIT.unknown : exitCodeOf(result);
}

export async function status(flags: StatusFlags, context: Context): Promise<ExitCode> {
  if (flags.allContexts) return fleetStatus(flags, context);
  const gatherer = new StatusGatherer(flags, context);
  if (flags.watch) return watch(gatherer, flags, context);
  const result = await gatherer.gather();
  print(result, flags, context);
  return exitCodeOf(result);
}
