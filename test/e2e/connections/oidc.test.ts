import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';
import { Authority, type Lab, Site, startLab, until } from '../../lab/index.js';
import { expectExit } from '../support/operator.js';

const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
let site: Site;
let lab: Lab;
let issuer: string;
let caFile: string;
/** As with Dex, a refresh token works once. */
let refreshes = 0;

function idToken(validForSeconds: number): string {
  const exp = Math.floor(Date.now() / 1000) + validForSeconds;
  const claims = { iss: issuer, aud: 'kubernetes', sub: 'alice', groups: ['system:masters'], exp };
  const body = [{ alg: 'RS256', kid: 'k' }, claims].map((part) =>
    Buffer.from(JSON.stringify(part)).toString('base64url'),
  );
  return [...body, sign('sha256', Buffer.from(body.join('.')), privateKey).toString('base64url')].join('.');
}

function answerTo(path: string | undefined, form: URLSearchParams): object | undefined {
  if (path === '/keys') return { keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'k', alg: 'RS256' }] };
  if (path !== '/token') return { issuer, jwks_uri: `${issuer}/keys`, token_endpoint: `${issuer}/token` };
  if (form.get('refresh_token') !== `refresh-${refreshes}`) return undefined;
  return { access_token: 'a', token_type: 'bearer', id_token: idToken(600), refresh_token: `refresh-${++refreshes}` };
}

function kubeconfigWith(token: string, refreshToken: string): string {
  const kubeconfig = parse(readFileSync(lab.kubeconfig, 'utf8'));
  const config = { 'idp-issuer-url': issuer, 'idp-certificate-authority': caFile, 'client-id': 'kubernetes' };
  const tokens = { 'id-token': token, 'refresh-token': refreshToken };
  kubeconfig.users[0].user = { 'auth-provider': { name: 'oidc', config: { ...config, ...tokens } } };
  return site.write('oidc.kubeconfig', JSON.stringify(kubeconfig));
}

const status = (kubeconfig: string) =>
  lab.shell(`etcd-guard status ${lab.etcd.clientFlags().join(' ')}`, { kubeconfig });

beforeAll(async () => {
  site = await Site.open();
  const address = site.nextAddress();
  const authority = new Authority('issuer');
  caFile = site.write('issuer.crt', authority.cert);
  const server = createServer(authority.issue({ commonName: 'issuer', hosts: [address] }), async (request, reply) => {
    const answer = answerTo(request.url, new URLSearchParams(await text(request)));
    reply.writeHead(answer ? 200 : 400, { 'content-type': 'application/json' });
    reply.end(JSON.stringify(answer ?? { error: 'invalid_grant' }));
  });
  await once(server.listen(0, address), 'listening');
  site.onClose(() => server.close().closeAllConnections());
  issuer = `https://${address}:${(server.address() as AddressInfo).port}`;
  const flags = { 'issuer-url': issuer, 'client-id': 'kubernetes', 'ca-file': caFile, 'groups-claim': 'groups' };
  lab = await startLab({ apiServerFlags: Object.entries(flags).map(([name, value]) => `--oidc-${name}=${value}`) });
  const kubeconfig = kubeconfigWith(idToken(600), 'none');
  await until(async () => (await lab.kubectl(['get', 'nodes'], { kubeconfig })).exitCode === 0, 'OIDC to work');
});
afterAll(() => Promise.all([lab?.stop(), site?.close()]));

test('an expired token is renewed once, and the kubeconfig is left working', async () => {
  const kubeconfig = kubeconfigWith(idToken(-60), 'refresh-0');
  expect(expectExit(await status(kubeconfig), 0).stdout).toContain('cp1');
  expectExit(await status(kubeconfig), 0);
  expectExit(await lab.kubectl(['get', 'nodes'], { kubeconfig }), 0);
  expect(refreshes).toBe(1);
  expect(readFileSync(kubeconfig, 'utf8')).toContain('refresh-token: refresh-1');
});

test('one that cannot be renewed is named, with the command to try', async () => {
  const { stdout, stderr } = await status(kubeconfigWith(idToken(-60), 'spent'));
  expect(stdout + stderr).toMatch(/OIDC token has expired[^]*invalid_grant[^]*kubectl --context \S+ version/);
});
