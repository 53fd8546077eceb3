import http from 'node:http';
import https from 'node:https';
import { httpRequest } from '../http.js';

/** etcd's JSON API. The lab looks through it, so its view owes nothing to the client that the guard uses. */
export class Gateway {
  /** root's, once authentication is on. */
  password?: string;
  private readonly agent: http.Agent;
  private readonly tokens = new Map<string, string>();

  constructor(tls?: { ca: string; cert: string; key: string }) {
    this.agent = tls ? new https.Agent({ ...tls, keepAlive: true }) : new http.Agent({ keepAlive: true });
  }

  /** Calls a method such as `kv/put` on one member. 64-bit numbers are decimal strings in both directions. */
  async call(url: string, method: string, body: object, timeoutMs = 10_000): Promise<any> {
    const post = async (path: string, payload: object, headers = {}): Promise<any> => {
      const reply = await httpRequest(`${url}/v3/${path}`, { body: payload, agent: this.agent, headers, timeoutMs });
      if (reply.status !== 200) throw new Error(`${path} on ${url}: ${reply.json?.message ?? reply.text}`);
      return reply.json;
    };
    if (this.password === undefined) return post(method, body);
    const known = this.tokens.get(url);
    const token = known ?? (await post('auth/authenticate', { name: 'root', password: this.password })).token;
    this.tokens.set(url, token);
    try {
      return await post(method, body, { authorization: token });
    } catch (error) {
      // A restart forgets tokens.
      this.tokens.delete(url);
      if (known && /invalid auth token/.test((error as Error).message)) return this.call(url, method, body, timeoutMs);
      throw error;
    }
  }

  close(): void {
    this.agent.destroy();
  }
}

export const toHexId = (decimal: string): string => BigInt(decimal).toString(16);
export const toDecimalId = (hex: string): string => BigInt(`0x${hex}`).toString();
