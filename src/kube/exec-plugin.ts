import { spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import * as z from 'zod';

/** The process that a plugin runs in. */
export interface ProcessFacts {
  env: Record<string, string | undefined>;
  stdin?: { isTTY?: boolean };
}

/** A login in a browser takes a person's time. With nobody there, a plugin that is this slow has hung. */
const INTERACTIVE_TIMEOUT_MS = 300_000;
const UNATTENDED_TIMEOUT_MS = 30_000;
const EXPIRY_MARGIN_MS = 60_000;

export const execSchema = z.object({
  apiVersion: z.string().default('client.authentication.k8s.io/v1beta1'),
  command: z.string(),
  args: z.array(z.string()).default([]),
  env: z.array(z.object({ name: z.string(), value: z.string().default('') })).default([]),
  installHint: z.string().optional(),
  provideClusterInfo: z.boolean().default(false),
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).default('IfAvailable'),
});

const credentialSchema = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientCertificateData }) => Boolean(token) || Boolean(clientCertificateData)),
});

export type ExecCredential = z.output<typeof credentialSchema>['status'];

/** A kubeconfig's credential plugin. client-node's own runner has no deadline, no terminal and no KUBERNETES_EXEC_INFO. */
export class ExecPlugin {
  private cached?: ExecCredential;

  constructor(
    private readonly exec: z.output<typeof execSchema>,
    private readonly cluster: object,
    private readonly caller: ProcessFacts,
  ) {}

  async credential(): Promise<ExecCredential> {
    if (this.cached && Date.parse(this.cached.expirationTimestamp ?? '') > Date.now() + EXPIRY_MARGIN_MS)
      return this.cached;
    const output = await this.run();
    try {
      return (this.cached = credentialSchema.parse(JSON.parse(output)).status);
    } catch {
      throw new Error(
        `the credential plugin ${this.exec.command} printed no ExecCredential with a token or a certificate`,
      );
    }
  }

  private async run(): Promise<string> {
    const { apiVersion, command, args, installHint, provideClusterInfo, interactiveMode } = this.exec;
    const interactive = interactiveMode !== 'Never' && (this.caller.stdin?.isTTY ?? false);
    const fault = (what: string): Error => new Error(`the credential plugin ${command} ${what}`);
    if (interactiveMode === 'Always' && !interactive) throw fault('needs a terminal');
    const info = {
      apiVersion,
      kind: 'ExecCredential',
      spec: { interactive, cluster: provideClusterInfo ? this.cluster : undefined },
    };
    const env = {
      ...this.caller.env,
      ...Object.fromEntries(this.exec.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify(info),
    };
    const timeoutMs = interactive ? INTERACTIVE_TIMEOUT_MS : UNATTENDED_TIMEOUT_MS;
    const signal = AbortSignal.timeout(timeoutMs);
    const terminal = interactive ? 'inherit' : undefined;
    const stdio: StdioOptions = [terminal ?? 'ignore', 'pipe', terminal ?? 'pipe'];
    const child = spawn(command, args, { env, stdio, signal, killSignal: 'SIGKILL' });
    let stdout = '';
    let stderr = '';
    child.stdout?.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-500)));
    await once(child, 'close').catch((error: unknown) => {
      if (signal.aborted) throw fault(`gave no answer within ${timeoutMs / 1000}s ${stderr}`);
      const { code, message } = error as NodeJS.ErrnoException;
      throw fault(code === 'ENOENT' ? `is not installed. ${installHint ?? ''}` : `cannot be started: ${message}`);
    });
    if (child.exitCode !== 0) throw fault(`failed with status ${child.exitCode ?? 'unknown'}: ${stderr}`);
    return stdout;
  }
}
