import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHART, findPrometheus } from '../../deploy/support/tools.js';
import {
  type Guard,
  httpRequest,
  type Lab,
  NO_RECONFIG_CHECK,
  nodePath,
  restoreGuarded,
  startLab,
  succeed,
  until,
} from '../../lab/index.js';

const OPTIONS = { replicas: 2, settings: { timing: { probeInterval: '1s' } } };
const DASHBOARD = JSON.parse(readFileSync(join(CHART, 'files/dashboard.json'), 'utf8'));

let lab: Lab;
let guard: Guard;
let address: string;

async function ask(path: string, parameters: Record<string, string> = {}): Promise<any> {
  const { text } = await httpRequest(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  const reply = JSON.parse(text);
  if (reply.status !== 'success') throw new Error(text);
  return reply.data;
}

async function valuesOf(query: string): Promise<number[]> {
  return (await ask('query', { query })).result.map(({ value }: any) => Number(value[1]));
}

beforeAll(async () => {
  lab = await startLab({ etcd: { flags: NO_RECONFIG_CHECK } });
  guard = await lab.installGuard(OPTIONS);
  address = `${lab.site.nextAddress()}:9090`;
  const targets = guard.replicas.map(({ metricsUrl }) => new URL(metricsUrl).host);
  const config = {
    global: { scrape_interval: '2s', evaluation_interval: '2s' },
    rule_files: [join(CHART, 'files/alerts.yaml')],
    scrape_configs: [{ job_name: 'etcd-guard', static_configs: [{ targets }] }],
  };
  const prometheus = lab.site.start('prometheus', [
    await findPrometheus('prometheus'),
    `--config.file=${lab.site.write('prometheus.yaml', JSON.stringify(config))}`,
    `--storage.tsdb.path=${join(lab.site.dir, 'prometheus')}`,
    `--web.listen-address=${address}`,
  ]);
  await prometheus.until(async () => (await valuesOf('sum(etcd_guard_ready)'))[0] === 2, 'both replicas to be scraped');
});
beforeEach(() => restoreGuarded(guard, OPTIONS));
afterAll(() => lab?.stop());

test('every query of the dashboard has data, after one dead Node is deleted and one bad review is sent', async () => {
  await lab.powerOff('cp3');
  await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
  await succeed(lab.kubectl(['delete', 'node', 'cp3']), 'kubectl delete');
  await guard.replicas[0]!.post('not a review');
  const [{ query }] = DASHBOARD.templating.list.filter(({ name }: any) => name === 'quorum');
  const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(query)!;
  expect(await ask(`label/${label}/values`, { 'match[]': metric! })).toEqual(['control-plane']);

  const queries: string[] = DASHBOARD.panels.flatMap(({ targets }: any) =>
    targets.map(({ expr }: any) => expr.replaceAll('$quorum', 'control-plane')),
  );
  // Nothing is reserved or drained any more, and no voter is to spare.
  const isZero = /reservations|failures_to_spare|maintenance|turn_held/;
  await until(async () => {
    await lab.api.request('DELETE', `${nodePath('cp2')}?dryRun=All`);
    const empty = [];
    for (const each of queries)
      if (!(await valuesOf(each)).some((value) => (isZero.test(each) ? value === 0 : value > 0))) empty.push(each);
    expect(empty).toEqual([]);
    return true;
  }, 'data in every panel');
});

test('EtcdGuardQuorumLost fires when two of three members die and take the API server with them', async () => {
  const firing = async () => (await ask('alerts')).alerts.filter(({ state }: any) => state === 'firing');
  expect(await firing()).toEqual([]);
  await Promise.all(['cp2', 'cp3'].map((name) => lab.member(name).kill()));
  const alerts = await until(async () => (await firing()).length > 0 && firing(), 'an alert', 200_000);
  expect(alerts).toMatchObject([
    { labels: { alertname: 'EtcdGuardQuorumLost', quorum: 'control-plane', severity: 'critical' } },
  ]);

  // One member is back, and the API server is not. The guard has nothing to read but etcd.
  await lab.apiServer.daemon!.kill();
  await lab.member('cp2').start();
  await until(async () => (await firing()).length === 0, 'the alert to end');
  await until(async () => (await valuesOf('etcd_guard_healthy_voters')).join() === '2,2', 'both replicas to see it');
}, 400_000);
