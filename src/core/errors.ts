import { type Step, stepLine } from './wording/text.js';

export const EXIT = { ok: 0, refused: 1, usage: 2, unknown: 3 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface CodedErrorOptions extends ErrorOptions {
  /** Lines below the steps, such as a row for each member. */
  details?: string[];
  steps?: Step[];
  exitCode?: ExitCode;
}

/**
 * A failure that has a code in docs/reference.md. By default it means that a command could not find out.
 *
 * Code that handles one goes by its class and its fields. `message` is put together from them, for people only:
 * `EtcdUnreachable: connection refused`, then a line for each step and each detail.
 */
export class CodedError extends Error {
  readonly details: string[];
  readonly steps: Step[];
  readonly exitCode: ExitCode;

  constructor(
    readonly code: string,
    readonly summary: string,
    options: CodedErrorOptions = {},
  ) {
    const { details = [], steps = [], exitCode = EXIT.unknown } = options;
    super([`${code}: ${summary}`, ...steps.map(stepLine), ...details].join('\n'), options);
    this.details = details;
    this.steps = steps;
    this.exitCode = exitCode;
  }
}
