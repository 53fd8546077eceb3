import { spawnSync } from 'node:child_process';
import { PROFILES } from '../../src/core/profiles/detection.js';
import { obstacleTo } from '../../src/core/recovery-obstacles.js';
import { planRecovery } from '../../src/core/recovery.js';
import { describeLoss, stepsOfRecovery } from '../../src/core/wording/recovery.js';
import { viewOf } from '../scenarios/scenario.js';

const at = (raftIndex: number, more = {}) => ({ is: 'leaderless', vitals: { raftIndex, version: '3.5.16' }, ...more });
const lost = (members: object, etcd = {}) =>
  viewOf({ members: { cp3: 'silent', cp4: 'silent', cp5: 'silent', ...members }, etcd: { quorate: false, ...etcd } });
const onHost = (name: string, hasData = true) => ({ name, dataDir: '/var/lib/etcd', hasData });
const CORRUPT = { alarms: [{ memberId: 'a2', type: 'CORRUPT' }] };

test.each([
  ['the one that is furthest ahead, though it is on another host', lost({ cp1: at(5), cp2: at(9) }), 'cp1', {}, 'cp2'],
  ['this host, among equals', lost({ cp1: at(9), cp2: at(9) }), 'cp2', {}, 'cp2'],
  ['never a learner', lost({ cp1: at(5), cp2: at(9, { learner: true }) }), 'cp2', {}, 'cp1'],
  ['never a corrupt member', lost({ cp1: at(5), cp2: at(9) }, CORRUPT), 'cp2', {}, 'cp1'],
  ['the one that the operator names', lost({ cp1: at(5), cp2: at(9) }), 'cp2', { from: 'a1' }, 'cp1'],
  ['this host, for a snapshot', lost({ cp1: at(5), cp2: at(9) }), 'cp1', { snapshot: '/a.db' }, 'cp1'],
])('the survivor is %s', (_, view, host, request, expected) => {
  expect(planRecovery({ view, local: onHost(host), elsewhere: [] }, request)).toMatchObject({
    from: { name: expected },
  });
});

test('with no answer and no data there is no survivor, and a name that is no member is refused', () => {
  const view = viewOf({ unreachable: 'no answer' });
  expect(planRecovery({ view, local: onHost('cp1', false), elsewhere: [] }, {})).toMatchObject({
    refused: 'NoSurvivor',
  });
  expect(planRecovery({ view, local: onHost('cp1'), elsewhere: [] }, { from: 'cp9' })).toMatchObject({
    refused: 'NoSuchMember',
  });
});

test('a survivor that does not answer is looked at before the data of one that does is touched', () => {
  const view = lost({ cp1: at(5), cp2: 'silent' });
  const recovery: any = planRecovery({ view, local: onHost('cp1'), elsewhere: [] }, { from: 'cp2' });
  expect(describeLoss(view, recovery)).toContain('cp2 does not answer, so the data on cp1 may be newer');
  expect(stepsOfRecovery(view, recovery, 'cp1')[1]).toEqual({ text: expect.stringContaining('log in to cp2') });
});

test('a full disk is ruled out before a rebuild, and is no reason to refuse while quorum works', () => {
  const facts = (freeBytes: number, view = lost({})) => ({
    view,
    local: { ...onHost('cp1'), freeBytes },
    elsewhere: [],
  });
  expect([facts(4096), facts(1e9), facts(4096, viewOf({}))].map((each) => obstacleTo(each)?.code)).toEqual([
    'DiskFull',
    undefined,
    undefined,
  ]);
});

describe("the restore with etcd's own image", () => {
  const DIGEST = `@sha256:${'3'.repeat(64)}`;
  const restoreWith = (image: string, version?: string): string => {
    const view = viewOf({ unreachable: 'no answer' });
    const local = { ...onHost('cp1'), peerURL: 'https://10.0.0.1:2380', image, version };
    const recovery: any = planRecovery({ view, local, elsewhere: [] }, { snapshot: '/a.db' });
    return stepsOfRecovery(view, recovery, 'cp1').find(({ command }) => command?.includes('snapshot restore'))!
      .command!;
  };

  test('names a pinned image as containerd knows it, and takes the tool of its version', () => {
    expect(restoreWith(`reg.example:5000/etcd:3.6.4-0${DIGEST}`, '3.6.4')).toMatch(
      /reg.example:5000\/etcd@sha256:3+'? \S+ \S+ etcdutl snapshot restore/,
    );
    expect(restoreWith('reg.example/etcd:3.5.16-0', '3.5.16')).toContain('etcdctl snapshot restore');
  });

  test.each([
    ['etcdutl', 'etcdutl snapshot restore /snapshot.db --bump-revision'],
    ['etcdctl', 'etcdctl snapshot restore /snapshot.db --data-dir'],
  ])('asks an image that tells no version, which has only %s', (tool, expected) => {
    const ctr = `ctr() { case "$*" in *etcdutl*) [ ${tool} = etcdutl ] || return 1 ;; esac
      case "$*" in *--help) [ ${tool} = etcdctl ] || echo --bump-revision ;; *) echo "$*" ;; esac; }`;
    const input = `${ctr}; rm() { :; }; mkdir() { :; }; mv() { :; }; sync() { :; }; ${restoreWith(`reg.example/etcd${DIGEST}`)}`;
    expect(spawnSync('bash', { input, encoding: 'utf8' }).stdout).toContain(expected);
  });
});

describe.each(PROFILES)('on $name', (profile) => {
  test('an expired CA is ruled out before a rebuild, with a command that renews the others', () => {
    const certificates = [{ kind: 'ca', holder: '/pki/ca.crt', notAfter: '2001-01-01T00:00:00.000Z' }];
    const { message, steps } = obstacleTo({ view: { ...lost({}, { certificates }), profile }, elsewhere: [] })!;
    expect(message).toContain('the CA certificate in /pki/ca.crt (2001-01-01T00:00:00Z)');
    expect(steps[0].text).toContain('No renewal extends the CA');
    expect(steps[1].command).toMatch(/certs renew|cert_refresh|systemctl restart/);
  });

  test.each([undefined, "/backups/it's $(here).db"])(
    'with the snapshot %s, every command parses, and the silent are stopped first',
    (snapshot) => {
      const view = { ...lost({ cp1: at(5), cp2: 'silent' }), profile };
      const recovery: any = planRecovery({ view, local: onHost('cp1'), elsewhere: [] }, { snapshot });
      const steps = stepsOfRecovery(view, recovery, 'cp1');
      const script = steps.flatMap(({ command }) => command ?? []).join('\n');
      expect(steps[0]).toEqual({ text: expect.stringMatching(/^Make sure that etcd is stopped on cp2 .*cp5/) });
      expect(spawnSync('sh', ['-n'], { input: script, encoding: 'utf8' })).toMatchObject({ status: 0, stderr: '' });
      expect(script.includes(`/backups/it'\\''s $(here).db`)).toBe(snapshot !== undefined);
      expect(script).not.toMatch(/undefined|rm -r/);
    },
  );
});
