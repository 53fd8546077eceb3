import http from 'node:http';
import tls from 'node:tls';
import { addressOf } from './channel.js';

/** The other side's TLS spoke, if only to turn down a caller that has no peer certificate. */
const TLS_ALERT = /alert (bad certificate|handshake failure|certificate required|protocol version)/i;

function finishesHandshake(url: URL, signal: AbortSignal): Promise<boolean> {
  const { secure, ...address } = addressOf(url);
  return new Promise((resolve) => {
    // Nothing is sent or believed on this connection, and peers may have a CA of their own, so it is not verified.
    const connection = secure
      ? tls.connect({ ...address, rejectUnauthorized: false }, () => end(true))
      : // The kernel accepts a connection for a frozen process too, so only a reply counts.
        http.get({ ...address, path: '/version', agent: false }, ({ statusCode }) => end(statusCode === 200));
    const end = (answered: boolean): void => {
      resolve(answered);
      connection.destroy();
    };
    connection.on('error', (error: Error) => end(TLS_ALERT.test(error.message)));
    signal.addEventListener('abort', () => end(false));
  });
}

/** Whether a process serves one of these peer URLs. A frozen member's handshake times out, and a dead one's is refused. */
export async function peerPortAnswers(peerURLs: string[], timeoutMs: number): Promise<boolean> {
  const signal = AbortSignal.timeout(timeoutMs);
  const urls = peerURLs.filter((url) => /^https?:/.test(url) && URL.canParse(url));
  return (await Promise.all(urls.map((url) => finishesHandshake(new URL(url), signal)))).includes(true);
}
