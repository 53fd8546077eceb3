import { type Guard, type Lab, startLab, until } from '../lab/index.js';
import { BUILD_TIMEOUT_MS, buildRelease, RELEASE, TODAY } from './builds.js';
import { type Facts, jsonFacts, lost, metricFacts } from './facts.js';
import { blockRemoval, deleteNode, install, leads, MACHINES, untilGuarded, untilRemoval } from './steps.js';

const COMMANDS = ['status', 'check delete cp3', 'check stop cp1', 'explain cp3', 'doctor'];
let lab: Lab;
let guard: Guard;

beforeAll(buildRelease, BUILD_TIMEOUT_MS);
beforeEach(async () => {
  lab = await startLab();
  guard = await install(lab, RELEASE);
});
afterEach(() => lab?.stop());

/** The exit codes and JSON fields of the installed build's commands, through the guard and with etcd's flags. */
async function outputFacts(): Promise<Facts> {
  const facts: Facts = [];
  for (const command of COMMANDS)
    await Promise.all(
      [false, true].map(async (etcd) => {
        const name = etcd ? `${command} with etcd's flags` : command;
        const { exitCode, stdout, stderr } = await guard.cli([...command.split(' '), '-o', 'json'], { etcd });
        if (stdout === '') throw new Error(`${name} printed nothing, and exited with ${exitCode}: ${stderr}`);
        facts.push(`${name} exits with ${exitCode}`, ...jsonFacts(JSON.parse(stdout), `${name} `));
      }),
    );
  return facts;
}

/** Waits until the report is that of today's build, and not the one that the release left. */
async function upgrade(): Promise<void> {
  await guard.stop();
  const left = (await guard.quorum()).status.heartbeat;
  await guard.reconfigure(TODAY);
  await until(() => leads(guard.replicas[0]), "today's build to lead");
  await until(
    async () => JSON.stringify((await guard.quorum()).status.heartbeat) !== JSON.stringify(left),
    "a report from today's build",
  );
}

test('the JSON output for a healthy control plane keeps its fields, their types and its exit codes', async () => {
  await lab.nodes.cordon('cp3');
  const released = await outputFacts();
  await upgrade();
  await guard.untilHealthy();
  expect(lost(released, await outputFacts(), 'status .failuresToSpare: number')).toEqual([]);
});

test('the JSON output for a dead member and a blocked removal keeps its fields, their types and its exit codes', async () => {
  const untilReported = async () => {
    for (const code of ['MemberUnhealthy', 'RemovalBlocked']) await guard.untilFinding(code);
  };
  await blockRemoval(guard);
  await untilReported();
  const released = await outputFacts();
  await upgrade();
  await untilReported();
  expect(lost(released, await outputFacts(), 'status .findings[].code: string')).toEqual([]);
});

test("the release's metrics keep their names, types and labels", async () => {
  // A counter has no labels to show until it has counted something, and the gauge for zones needs Nodes that have one.
  async function exercise(required?: Facts): Promise<Facts> {
    const [replica] = guard.replicas;
    expect((await replica.post({ not: 'a review' })).status).toBe(400);
    for (const name of MACHINES) await lab.nodes.label(name, { 'topology.kubernetes.io/zone': name });
    await lab.nodes.cordon('cp3');
    expect(await deleteNode(lab, 'cp3')).toMatchObject({ ok: true });
    await untilRemoval(guard, 'cp3', 'Succeeded');
    await lab.nodes.untilGone('cp3');
    await until(async () => /^etcd_guard_removals_total\S* 1/m.test(await replica.metrics()), 'the removal to count');
    return until(async () => {
      const facts = metricFacts(await replica.metrics());
      const declared = facts.flatMap((fact) => /^(etcd_guard_\w+): (?:counter|gauge)$/.exec(fact)?.[1] ?? []);
      expect((required ?? declared).filter((fact) => !facts.includes(fact))).toEqual([]);
      return facts;
    }, 'every metric to have a series');
  }
  const released = await exercise();
  await lab.replace('cp3');
  await upgrade();
  await untilGuarded(guard);
  expect(lost(released, await exercise(released), 'etcd_guard_decisions_total has the label dry_run')).toEqual([]);
});
