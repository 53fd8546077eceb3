import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { Site, type CommandResult } from '../lab/index.js';
import { CHART, findPrometheus } from './support/tools.js';

const RULES = join(CHART, 'files/alerts.yaml');
const MINUTES = 90;
const TROUBLE_STARTS = 10;
const YEAR = 365 * 86_400;
const Q = 'quorum="control-plane"';
const PEER_EXPIRY = `etcd_certificate_expiry_timestamp_seconds{${Q},kind="peer"}`;

/** One replica's samples at one minute. Undefined when it cannot be scraped. */
type Samples = Record<string, number> | undefined;

interface Story {
  title: string;
  /** For how many minutes the trouble lasts. Default: to the end. */
  lasts?: number;
  trouble: (healthy: Record<string, number>, replica: number, minute: number) => Samples;
  /** Every alert that fires at any time, with its severity. */
  fires: Record<string, string>;
}

const finding = (code: string): string => `findings{${Q},code="${code}"}`;
const ONE_DOWN = {
  [`healthy_voters{${Q}}`]: 2,
  [`failures_to_spare{${Q}}`]: 0,
  [finding('MemberUnhealthy')]: 1,
  [finding('NoFaultTolerance')]: 1,
};
const BLIND = {
  [`etcd_reachable{${Q}}`]: 0,
  [`healthy_voters{${Q}}`]: 0,
  [`voters{${Q}}`]: 0,
  [finding('EtcdUnreachable')]: 1,
};
const hostDown: Story['trouble'] = (healthy, replica) =>
  replica === 0 ? undefined : { ...healthy, ...ONE_DOWN, 'leader{}': replica - 1 };
const everywhere =
  (changes: Record<string, number>): Story['trouble'] =>
  (healthy) => ({ ...healthy, ...changes });

const STORIES: Story[] = [
  { title: 'a healthy cluster', trouble: everywhere({}), fires: {} },
  { title: 'a host reboots for 12 minutes', lasts: 12, trouble: hostDown, fires: {} },
  { title: 'the only host reboots for 10 minutes', lasts: 10, trouble: () => undefined, fires: {} },
  {
    title: 'a member has no Node while its host reboots',
    lasts: 12,
    trouble: everywhere({ ...ONE_DOWN, [finding('StaleMember')]: 1 }),
    fires: {},
  },
  {
    title: 'one replica is cut off from etcd',
    trouble: (healthy, replica) => ({ ...healthy, ...(replica === 0 && BLIND) }),
    fires: {},
  },
  {
    title: 'etcd is external',
    trouble: (_, replica) => ({ 'ready{}': 1, 'leader{}': Number(replica === 0) }),
    fires: {},
  },
  {
    title: 'a cluster has one voter by design',
    trouble: everywhere({ [`voters{${Q}}`]: 1, [`healthy_voters{${Q}}`]: 1, [`failures_to_spare{${Q}}`]: 0 }),
    fires: {},
  },
  {
    title: 'a host stays down',
    trouble: hostDown,
    fires: { EtcdGuardNoFaultTolerance: 'warning', EtcdGuardFinding: 'warning' },
  },
  {
    title: 'a host has been drained for an hour',
    trouble: everywhere({ [`turn_held_seconds{${Q}}`]: 3600 }),
    fires: {},
  },
  {
    title: 'a drained host has been forgotten',
    trouble: everywhere({ [`turn_held_seconds{${Q}}`]: 4 * 3600 }),
    fires: { EtcdGuardTurnHeld: 'warning' },
  },
  { title: 'no replica can read etcd', trouble: everywhere(BLIND), fires: { EtcdGuardBlind: 'critical' } },
  {
    title: 'the probes have stopped',
    trouble: everywhere({ [`last_observation_timestamp_seconds{${Q}}`]: TROUBLE_STARTS * 60 }),
    fires: { EtcdGuardBlind: 'critical' },
  },
  { title: 'every Pod is gone', trouble: () => undefined, fires: { EtcdGuardDown: 'critical' } },
  { title: 'no Pod is ready', trouble: everywhere({ 'ready{}': 0 }), fires: { EtcdGuardDown: 'critical' } },
  {
    title: 'one Pod is not ready',
    trouble: (healthy, replica) => ({ ...healthy, 'ready{}': Number(replica > 0) }),
    fires: { EtcdGuardReplicaNotReady: 'warning' },
  },
  {
    title: 'quorum is lost',
    lasts: 5,
    trouble: everywhere({ [`healthy_voters{${Q}}`]: 1 }),
    fires: { EtcdGuardQuorumLost: 'critical' },
  },
  {
    title: 'etcd is full',
    trouble: everywhere({ [finding('EtcdAlarm')]: 1 }),
    fires: { EtcdGuardEtcdAlarm: 'critical' },
  },
  {
    title: 'etcd is filling up',
    trouble: everywhere({ [finding('DatabaseNearQuota')]: 1 }),
    fires: { EtcdGuardDatabaseNearQuota: 'warning' },
  },
  {
    title: 'a member catches up in 10 minutes',
    lasts: 10,
    trouble: everywhere({ [finding('MemberLagging')]: 1 }),
    fires: {},
  },
  {
    title: 'a member keeps lagging',
    trouble: everywhere({ [finding('MemberLagging')]: 1 }),
    fires: { EtcdGuardMemberLagging: 'warning' },
  },
  {
    title: 'a stale member stays',
    trouble: everywhere({ [finding('StaleMember')]: 1 }),
    fires: { EtcdGuardStaleMember: 'warning' },
  },
  { title: 'nobody holds the Lease', trouble: everywhere({ 'leader{}': 0 }), fires: { EtcdGuardNoLeader: 'warning' } },
  {
    title: 'the etcd client certificate has a week left',
    trouble: everywhere({ 'certificate_expiry_timestamp_seconds{certificate="etcd-client"}': 7 * 86_400 }),
    fires: { EtcdGuardCertificateExpiring: 'warning' },
  },
  {
    title: "a member's peer certificate has 29 days left",
    trouble: everywhere({ [PEER_EXPIRY]: 29 * 86_400, [finding('EtcdCertificateExpiring')]: 1 }),
    fires: { EtcdGuardEtcdCertificateExpiring: 'warning' },
  },
  { title: 'it has 31 days left', trouble: everywhere({ [PEER_EXPIRY]: 31 * 86_400 }), fires: {} },
  {
    title: 'malformed reviews keep coming',
    trouble: (healthy, _, minute) => ({ ...healthy, 'rejected_reviews_total{code="400"}': minute }),
    fires: { EtcdGuardRejectingReviews: 'warning' },
  },
];

function samplesAt(story: Story, replica: number, minute: number): Samples {
  const healthy = {
    'ready{}': 1,
    'leader{}': Number(replica === 0),
    [`etcd_reachable{${Q}}`]: 1,
    [`voters{${Q}}`]: 3,
    [`healthy_voters{${Q}}`]: 3,
    [`failures_to_spare{${Q}}`]: 1,
    [`last_observation_timestamp_seconds{${Q}}`]: minute * 60,
    'certificate_expiry_timestamp_seconds{certificate="etcd-client"}': YEAR,
  };
  const inTrouble = minute >= TROUBLE_STARTS && minute < TROUBLE_STARTS + (story.lasts ?? Infinity);
  return inTrouble ? story.trouble(healthy, replica, minute) : healthy;
}

function promtoolTest(story: Story): object {
  const series = [0, 1, 2].flatMap((replica) => {
    const minutes = Array.from({ length: MINUTES + 1 }, (_, minute) => samplesAt(story, replica, minute));
    return [...new Set(minutes.flatMap((samples) => Object.keys(samples ?? {})))].map((name) => ({
      series: `etcd_guard_${name.replace('{', `{instance="cp${replica + 1}",`)}`,
      values: minutes.map((samples) => samples?.[name] ?? 'stale').join(' '),
    }));
  });
  const everFired = {
    expr: `group by (alertname, severity) (max_over_time(ALERTS{alertstate="firing"}[${MINUTES}m]))`,
    eval_time: `${MINUTES}m`,
    exp_samples: Object.entries(story.fires).map(([name, severity]) => ({
      labels: `{alertname="${name}",severity="${severity}"}`,
      value: 1,
    })),
  };
  return {
    rule_files: [RULES],
    evaluation_interval: '1m',
    tests: [{ interval: '1m', input_series: series, promql_expr_test: [everFired] }],
  };
}

let site: Site;
beforeAll(async () => void (site = await Site.open()));
afterAll(() => site.close());

async function promtool(args: string[], file: object): Promise<CommandResult> {
  return site.run(await findPrometheus('promtool'), [...args, site.write('input.yaml', JSON.stringify(file))]);
}

test.each(STORIES)('$title: $fires', async (story) => {
  expect(await promtool(['test', 'rules'], promtoolTest(story))).toMatchObject({ exitCode: 0, stderr: '' });
});

test('some story fires each alert', () => {
  const alerts = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map((rule: any) => rule.alert);
  expect(new Set(STORIES.flatMap((story) => Object.keys(story.fires)))).toEqual(new Set(alerts));
});
