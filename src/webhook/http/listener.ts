import { once } from 'node:events';
import type http from 'node:http';
import type { AddressInfo } from 'node:net';
import { describeError, UsageError } from '../../core/runtime.js';

export interface Address {
  host?: string;
  port: number;
}

/** `HOST:PORT`, `[IPv6]:PORT`, or `:PORT` for every interface. */
export function parseAddress(text: string, flag: string): Address {
  const [, bracketed, bare, port] = /^(?:\[([^\]]+)\]|([^:\s]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new UsageError(`${flag} must be HOST:PORT, not ${JSON.stringify(text)}`);
  return { host: bracketed ?? (bare === '' ? undefined : bare), port: Number(port) };
}

/** Returns the address that was really bound, which differs for port 0. */
export async function listen(server: http.Server, address: Address, flag: string): Promise<string> {
  try {
    await once(server.listen(address), 'listening');
  } catch (error) {
    throw new Error(`cannot listen for ${flag}: ${describeError(error)}`);
  }
  const bound = server.address() as AddressInfo;
  return `${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`;
}

/** Longer than any review is allowed to take. */
const DRAIN_MS = 10_000;
const SWEEP_MS = 20;

/** Takes no new connections, and lets the requests under way finish. */
export async function drain(server: http.Server): Promise<void> {
  if (!server.listening) return;
  const sweep = setInterval(() => server.closeIdleConnections(), SWEEP_MS);
  await new Promise((resolve) => {
    server.close(resolve);
    setTimeout(resolve, DRAIN_MS).unref();
  });
  clearInterval(sweep);
  server.closeAllConnections();
}
