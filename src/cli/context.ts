/** The process, as commands see it. */
export interface Context {
  env: Record<string, string | undefined>;
  stdin: NodeJS.ReadStream;
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
  /** Aborts on SIGINT, SIGTERM and SIGHUP. */
  signal: AbortSignal;
}

export const EXIT = { ok: 0, refused: 1, usage: 2, unknown: 3 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** A command has said no. The message starts with a code, and may have several lines. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly exitCode: ExitCode = EXIT.refused,
    /** For a message that starts with none. */
    readonly code?: string,
  ) {
    super(message);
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
