import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { sh } from '../core/wording/text.js';
import type { ProcessFacts } from './exec-plugin.js';

/** kubectl's own margin. With a larger one we would ask it to renew a token that it still takes for good. */
const EXPIRY_MARGIN_MS = 10_000;
const TIMEOUT_MS = 30_000;

const claimsSchema = z.object({ exp: z.number() });

function isCurrent(token: string | undefined): token is string {
  try {
    const claims = Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString();
    return 1000 * claimsSchema.parse(JSON.parse(claims)).exp > Date.now() + EXPIRY_MARGIN_MS;
  } catch {
    return false;
  }
}

/**
 * A kubeconfig's `auth-provider: oidc`. A refresh token may work only once, so whoever spends it must save its successor,
 * in the right file and under kubectl's lock. We leave that to kubectl, and read the new ID token from the file.
 */
export class OidcLogin {
  constructor(
    /** Reads the ID token from the files as they are now. */
    private readonly savedToken: () => string | undefined,
    private readonly kubeconfig: { paths: string[]; context: string },
    private readonly caller: ProcessFacts,
  ) {}

  async credential(): Promise<{ token: string }> {
    const saved = this.savedToken();
    if (isCurrent(saved)) return { token: saved };
    const failure = await this.callWithKubectl();
    const renewed = this.savedToken();
    if (isCurrent(renewed)) return { token: renewed };
    const command = sh`kubectl --context ${this.kubeconfig.context} version`;
    throw new Error(
      `its OIDC token has expired, and kubectl did not renew it (${failure}). Log in again, until this works:  ${command}`,
    );
  }

  /** Any request makes it renew the token. Resolves to what went wrong, in case it did not. */
  private async callWithKubectl(): Promise<string> {
    const { paths, context } = this.kubeconfig;
    const env = { ...this.caller.env, KUBECONFIG: paths.join(delimiter) };
    const args = [`--context=${context}`, '--request-timeout=5s', 'get', '--raw=/version'];
    try {
      await promisify(execFile)('kubectl', args, { env, timeout: TIMEOUT_MS });
      return 'it saved no new token';
    } catch (error) {
      const { code, stderr = '' } = error as NodeJS.ErrnoException & { stderr?: string };
      return code === 'ENOENT' ? 'kubectl is not installed' : stderr.trim().slice(-300) || 'it gave no answer';
    }
  }
}
