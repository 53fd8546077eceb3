import { CodedError, type CodedErrorOptions, EXIT } from '../core/errors.js';

export { EXIT, type ExitCode } from '../core/errors.js';

/** The process, as commands see it. */
export interface Context {
  env: Record<string, string | undefined>;
  stdin: NodeJS.ReadStream;
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
  /** Aborts on SIGINT, SIGTERM and SIGHUP. */
  signal: AbortSignal;
}

/** A command has said no. */
export class Refusal extends CodedError {
  constructor(code: string, summary: string, options: CodedErrorOptions = {}) {
    super(code, summary, { ...options, exitCode: options.exitCode ?? EXIT.refused });
  }
}

/** The flags that every command takes. Each falls back on its `ETCD_GUARD_*` variable. */
export interface CommonFlags {
  kubeconfig?: string;
  context?: string;
  namespace: string;
  endpoints?: string;
  cacert?: string;
  cert?: string;
  key?: string;
  config?: string;
  mode?: string;
  system?: string;
  hostRoot?: string;
  /** The connection flags that were typed, as flag and value, for the commands that we print to repeat. */
  typed?: [string, string][];
}

export interface ReportFlags {
  output?: 'text' | 'json' | 'yaml';
}
