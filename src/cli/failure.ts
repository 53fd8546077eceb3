import { CommanderError } from 'commander';
import { CodedError } from '../core/errors.js';
import { ClusterMismatch, describeError, UsageError, withCause } from '../core/runtime.js';
import { plain, stepLine } from '../core/wording/text.js';
import { ApiError } from '../kube/api-error.js';
import { type ExitCode, Refusal } from './context.js';

/** What any command prints with `-o json` when it refuses or fails. */
export interface ErrorReport {
  error: { code: string; message: string };
}

export interface Failure extends ErrorReport {
  exitCode: ExitCode;
  /** For standard error. */
  text: string;
}

const QUORUM_HINT =
  '. If etcd may have lost quorum, run etcd-guard status or etcd-guard recover as root on a control-plane host: they need no API server there';

function fromApiError(error: ApiError): CodedError {
  const { status, failure } = error;
  const summary = describeError(error);
  if (failure.kind === 'no-credentials') return new CodedError('InvalidKubeconfig', summary);
  if (failure.kind === 'unreachable' || status >= 500)
    return new CodedError('ApiServerUnavailable', summary + QUORUM_HINT);
  return new CodedError(status === 401 || status === 403 ? 'AccessDenied' : 'ApiError', summary);
}

/** An error that is not one of ours gets a code by its kind. */
function asCodedError(error: unknown): CodedError {
  if (error instanceof CodedError) return error;
  if (error instanceof ApiError) return fromApiError(error);
  if (!(error instanceof CommanderError)) return new CodedError('CommandFailed', describeError(error));
  // commander gives its message only as it prints it.
  const [summary = '', ...details] = error.message.replace(/^error: /, '').split('\n');
  return new UsageError(summary, { details });
}

/** A refusal starts with its code. A fault starts with `error:`, and shows its code only if that says more than the text. */
function prefixOf(error: unknown): string {
  if (error instanceof Refusal || error instanceof ClusterMismatch) return `${error.code}: `;
  return error instanceof CodedError && !(error instanceof UsageError) ? `error: ${error.code}: ` : 'error: ';
}

/** The one place where an exception becomes a message. */
export function failureOf(error: unknown): Failure {
  const { code, summary, cause, details, steps, exitCode } = asCodedError(error);
  const message = [withCause(summary, cause), ...steps.map(stepLine), ...details].map(plain).join('\n');
  return { exitCode, text: prefixOf(error) + message, error: { code, message } };
}
