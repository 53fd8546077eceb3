import http from 'node:http';
import https from 'node:https';

export interface HttpOptions extends Pick<
  https.RequestOptions,
  'method' | 'headers' | 'agent' | 'ca' | 'cert' | 'key'
> {
  /** Text and bytes are sent as they are; anything else as JSON. */
  body?: unknown;
  timeoutMs?: number;
}

export interface HttpReply {
  status: number;
  headers: http.IncomingHttpHeaders;
  text: string;
  /** The parsed body, when it is JSON. */
  json: any;
}

/** One request with a deadline. Any status is a reply; only a failure to get one rejects. */
export function httpRequest(url: string, options: HttpOptions = {}): Promise<HttpReply> {
  const { body, timeoutMs = 30_000, headers, ...rest } = options;
  const payload = body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const bodyHeaders =
    payload === undefined ? {} : { 'content-type': 'application/json', 'content-length': Buffer.byteLength(payload) };
  return new Promise((resolve, reject) => {
    const request = (url.startsWith('https:') ? https : http).request(url, {
      agent: false,
      method: payload === undefined ? 'GET' : 'POST',
      ...rest,
      headers: { ...bodyHeaders, ...headers },
    });
    const timer = setTimeout(() => request.destroy(new Error(`${url} gave no answer in ${timeoutMs} ms`)), timeoutMs);
    request.on('error', reject).on('close', () => clearTimeout(timer));
    request.on('response', (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
      response.on('error', reject).on('end', () => {
        resolve({ status: response.statusCode ?? 0, headers: response.headers, text, json: parseJson(text) });
      });
    });
    request.end(payload);
  });
}

export function parseJson(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
