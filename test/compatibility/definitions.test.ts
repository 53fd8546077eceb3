import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { findProgram, runCommand, succeed } from '../lab/index.js';
import { type Build, BUILD_TIMEOUT_MS, buildRelease, RELEASE, TODAY } from './builds.js';
import { type Facts, helpFacts, jsonFacts, lost, schemaFacts } from './facts.js';

beforeAll(buildRelease, BUILD_TIMEOUT_MS);

const readChart = (build: Build, file: string): any => parse(readFileSync(join(build.chart, file), 'utf8'));

async function commandFacts({ entryPoint }: Build): Promise<Facts> {
  const help = (...args: string[]) => succeed(runCommand(process.execPath, [entryPoint, ...args, '--help']), 'help');
  const overview = await help();
  const facts = helpFacts(overview, 'etcd-guard');
  for (const [, command] of overview.matchAll(/^ {2}([a-z][\w-]*) \[options\]/gm))
    facts.push(...helpFacts(await help(command), command));
  return facts;
}

function crdFacts(build: Build): Facts {
  return readdirSync(join(build.chart, 'crds')).flatMap((file) => {
    const { group, names, scope, versions } = readChart(build, `crds/${file}`).spec;
    return versions
      .filter(({ served }) => served)
      .flatMap(({ name, schema, subresources = {}, additionalPrinterColumns = [] }) => {
        const path = `${group}/${name} ${names.kind}`;
        return [
          `${path} has the scope ${scope}`,
          ...Object.values(names).flatMap((each) => [each].flat().map((alias) => `${path} is called ${alias}`)),
          ...Object.keys(subresources).map((subresource) => `${path} has /${subresource}`),
          ...additionalPrinterColumns.map((column) => `${path} prints ${column.name}`),
          ...schemaFacts(schema.openAPIV3Schema, path),
        ];
      });
  });
}

test("the release's commands, arguments, flags and variables are all still there", async () => {
  const [released, today] = [await commandFacts(RELEASE), await commandFacts(TODAY)];
  expect(released).toEqual(expect.arrayContaining(['status --watch is also -w', 'check operation may be "stop"']));
  expect(lost(released, today, 'serve --listen falls back on ETCD_GUARD_LISTEN')).toEqual([]);
});

test("the release's values.yaml keys are all still there, with their types", () => {
  const [released, today] = [RELEASE, TODAY].map((build) => jsonFacts(readChart(build, 'values.yaml'), 'values'));
  // That one is now unset by default, so that it can follow the preset. The schema still takes a boolean.
  expect(lost(released, today, 'values.ports.webhook: number')).toEqual(['values.stopDepartingApiServer: boolean']);
});

test("the chart's schema keeps each key, type and choice of the release's", () => {
  const [released, today] = [RELEASE, TODAY].map((build) =>
    schemaFacts(readChart(build, 'values.schema.json'), 'values'),
  );
  expect(lost(released, today, 'values.statefulSets[].endpoints[]: string')).toEqual([]);
});

test("today's chart renders with the release's values.yaml", async () => {
  const args = ['template', 'etcd-guard', TODAY.chart, '--namespace=etcd-guard', '--kube-version=1.34.3'];
  const result = await runCommand(await findProgram('helm'), [...args, '--values', join(RELEASE.chart, 'values.yaml')]);
  expect(result).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('kind: DaemonSet') });
});

test("the release's CRDs keep their names, columns and fields", () => {
  const known = 'etcdguard.dev/v1alpha1 EtcdMemberRemoval.spec.memberId: string';
  expect(lost(crdFacts(RELEASE), crdFacts(TODAY), known)).toEqual([]);
});
