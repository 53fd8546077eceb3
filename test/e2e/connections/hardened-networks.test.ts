import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';
import { type Lab, startLab } from '../../lab/index.js';

let lab: Lab;
let proxy: http.Server;
let proxyUrl: string;
let tunnels: string[];

function kubeconfigWith(cluster: object): string {
  const config = JSON.parse(readFileSync(lab.kubeconfig, 'utf8'));
  Object.assign(config.clusters[0].cluster, cluster);
  return lab.site.write('changed-kubeconfig', JSON.stringify(config));
}

beforeAll(async () => {
  lab = await startLab();
  // Whatever it is asked for, it leads to the lab's API server.
  proxy = http.createServer().on('connect', (request, client) => {
    tunnels.push(request.url!);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(6443, lab.apiServer.address), client, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
});
beforeEach(() => void (tunnels = []));
afterAll(async () => {
  proxy?.close();
  await lab?.stop();
});

test.each([false, true])(
  'a CA file with only an intermediate CA is trusted for etcd and the API server (proxy: %s)',
  async (proxied) => {
    const ca = { 'certificate-authority-data': btoa(lab.credentials.authority.asIntermediate()) };
    const kubeconfig = kubeconfigWith({
      ...ca,
      ...(proxied && { 'proxy-url': proxyUrl, 'tls-server-name': 'kubernetes.default.svc' }),
    });
    const { cert, key } = lab.etcd.files!;
    const cacert = lab.site.write('intermediate.crt', lab.etcd.authority!.asIntermediate());
    const flags = ['--endpoints', lab.member('cp1').clientUrl, '--cacert', cacert, '--cert', cert, '--key', key];
    const config = lab.site.write('patient.yaml', 'timing: { probeTimeout: 3s }');
    expect(await lab.cli(['check', 'stop', 'cp2', '--config', config, ...flags], { kubeconfig })).toMatchObject({
      exitCode: 0,
      stderr: '',
    });
  },
);

test('a CA file of another CA is still rejected', async () => {
  const kubeconfig = kubeconfigWith({ 'certificate-authority-data': btoa(lab.etcd.authority!.asIntermediate()) });
  expect(await lab.cli(['check', 'stop', 'cp2'], { kubeconfig, etcd: true })).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining('certificate'),
  });
});

test.each(['HTTPS_PROXY', 'https_proxy'])(
  '%s carries the calls to the API server, and none to etcd',
  async (variable) => {
    const kubeconfig = kubeconfigWith({
      server: 'https://api.invalid:6443',
      'tls-server-name': 'kubernetes.default.svc',
    });
    const result = await lab.cli(['check', 'stop', 'cp2'], { kubeconfig, etcd: true, env: { [variable]: proxyUrl } });
    expect(result).toMatchObject({ exitCode: 0, stderr: '' });
    expect([...new Set(tunnels)]).toEqual(['api.invalid:6443']);
  },
);
