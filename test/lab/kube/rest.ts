import type https from 'node:https';
import { httpRequest, type HttpReply } from '../http.js';

export interface ApiReply extends HttpReply {
  ok: boolean;
  /** A refusal's text. */
  message: string;
  warnings: string[];
}

export class ApiFailure extends Error {
  constructor(
    request: string,
    readonly reply: ApiReply,
  ) {
    super(`${request}: ${reply.status} ${reply.message}`);
  }
}

/** The Kubernetes API as one user, for set-up and polling: a call costs a few milliseconds, and kubectl about 80. */
export class Rest {
  constructor(
    private readonly url: () => string,
    private readonly agent: https.Agent,
  ) {}

  /** Any status is a reply. The methods below throw an ApiFailure instead. A PATCH is a merge patch, or a JSON patch if it is an array. */
  async request(method: string, path: string, body?: unknown, timeoutMs?: number): Promise<ApiReply> {
    const patchType = Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
    const headers = method === 'PATCH' ? { 'content-type': patchType } : {};
    const reply = await httpRequest(this.url() + path, { method, body, headers, agent: this.agent, timeoutMs });
    const ok = reply.status < 300;
    const warnings = [...(reply.headers.warning ?? '').matchAll(/299 - "((?:[^"\\]|\\.)*)"/g)];
    return {
      ...reply,
      ok,
      message: ok ? '' : (reply.json?.message ?? reply.text),
      warnings: warnings.map(([, text]) => text!.replace(/\\(.)/g, '$1')),
    };
  }

  get(path: string): Promise<any> {
    return this.expect('GET', path);
  }

  /** The object, or undefined if there is none. */
  async find(path: string): Promise<any> {
    const reply = await this.request('GET', path);
    if (!reply.ok && reply.status !== 404) throw new ApiFailure(`GET ${path}`, reply);
    return reply.ok ? reply.json : undefined;
  }

  async list(path: string): Promise<any[]> {
    return (await this.get(path)).items;
  }

  create(path: string, object: object): Promise<any> {
    return this.expect('POST', path, object);
  }

  replace(path: string, object: object): Promise<any> {
    return this.expect('PUT', path, object);
  }

  patch(path: string, patch: object): Promise<any> {
    return this.expect('PATCH', path, patch);
  }

  delete(path: string, options?: object): Promise<any> {
    return this.expect('DELETE', path, options);
  }

  private async expect(method: string, path: string, body?: unknown): Promise<any> {
    const reply = await this.request(method, path, body);
    if (!reply.ok) throw new ApiFailure(`${method} ${path}`, reply);
    return reply.json;
  }
}
