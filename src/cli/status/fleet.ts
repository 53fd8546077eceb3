import { describeError, UsageError } from '../../core/runtime.js';
import { plain } from '../../core/wording/text.js';
import { contextNames } from '../../kube/kubeconfig.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { type ErrorReport, failureOf } from '../failure.js';
import { type Paint, painterFor, printDocument } from '../output/printer.js';
import { StatusGatherer } from './gather.js';
import { exitCodeOf, type Status } from './summary.js';

/** It has either `status` or `error`. */
export interface ContextStatus extends Partial<ErrorReport> {
  context: string;
  /** That of `status` for this context alone. */
  exitCode: number;
  status?: Status;
}

export interface FleetStatus {
  /** In the kubeconfig's order. */
  contexts: ContextStatus[];
}

type Flags = CommonFlags & ReportFlags & { quorum?: string };

const HEADINGS = ['STATE', 'VOTERS', 'SPARE', 'DETAIL'];
/** Rows are printed as they come, so the widths cannot wait for them. */
const WIDTHS = [20, 6, 5];

function contextsIn(flags: Flags, context: Context): string[] {
  try {
    return contextNames(flags, context);
  } catch (error) {
    throw new UsageError(describeError(error), { code: 'InvalidKubeconfig' });
  }
}

/** Credential plugins run side by side here, so none of them gets the terminal. */
async function statusOf(name: string, flags: Flags, context: Context): Promise<ContextStatus> {
  const contextFlags: Flags = { ...flags, context: name, typed: [...(flags.typed ?? []), ['--context', name]] };
  try {
    const status = await new StatusGatherer(
      contextFlags,
      { ...context, stdin: { isTTY: false } as Context['stdin'] },
      true,
    ).gather();
    return { context: name, exitCode: exitCodeOf(status), status };
  } catch (thrown) {
    const { exitCode, error } = failureOf(thrown);
    return { context: name, exitCode, error };
  }
}

function cellsOf({ status, error }: ContextStatus): string[] {
  if (!status) return [error?.code ?? '', '-', '-', error?.message.split(/; |\. (?=[A-Z])/)[0] ?? ''];
  const { worstState, reachable, healthyVoters, voters, failuresToSpare, unknown } = status;
  const findings = [status, ...status.statefulSets].flatMap((each) => each.findings);
  const detail =
    findings.find(({ code }) => code === worstState)?.message ??
    unknown.map((what) => `could not read ${what}`).join('; ');
  return [worstState, ...(reachable ? [`${healthyVoters}/${voters}`, String(failuresToSpare)] : ['-', '-']), detail];
}

function colourOf({ exitCode, status }: ContextStatus): Parameters<Paint>[0] {
  if (exitCode === EXIT.refused) return 'red';
  return status?.worstState === 'Healthy' ? 'green' : 'yellow';
}

/** Every context is asked at once, and each row is printed as soon as its cluster has answered. */
export async function fleetStatus(flags: Flags, context: Context): Promise<ExitCode> {
  const names = contextsIn(flags, context);
  const { output = 'text' } = flags;
  const paint = painterFor(context);
  const widths = [Math.max(...['CONTEXT', ...names].map(({ length }) => length)), ...WIDTHS];
  const printRow = (cells: string[], colour?: Parameters<Paint>[0]): void => {
    const [name, state = '', ...rest] = cells.map((cell, index) => plain(cell).padEnd(widths[index] ?? 0));
    if (output === 'text')
      context.stdout.write(`${[name, colour ? paint(colour, state) : state, ...rest].join('  ').trimEnd()}\n`);
  };
  printRow(['CONTEXT', ...HEADINGS]);
  const contexts = await Promise.all(
    names.map(async (name) => {
      const result = await statusOf(name, flags, context);
      printRow([name, ...cellsOf(result)], colourOf(result));
      return result;
    }),
  );
  if (output !== 'text') printDocument({ contexts } satisfies FleetStatus, output, context);
  const codes = contexts.map(({ exitCode }) => exitCode);
  return codes.includes(EXIT.refused) ? EXIT.refused : codes.some(Boolean) ? EXIT.unknown : EXIT.ok;
}
