import { findingsOf } from '../../src/core/findings/index.js';
import { nextRemovalStep } from '../../src/core/removal/step.js';
import { reportOf } from '../../src/core/report.js';
import { etcdSteps } from '../../src/core/wording/cluster.js';
import { repairSteps } from '../../src/core/wording/repair.js';
import { nextSteps } from '../../src/core/wording/next-steps.js';
import { stepLine } from '../../src/core/wording/text.js';
import { describeVerdict, warningOf } from '../../src/core/wording/verdicts.js';
import { resultOf, verdictsOn } from '../scenarios/questions.js';
import { ago, load, NOW, REQUEST_FILES, viewOf } from '../scenarios/scenario.js';

const MINUTE = 60_000;

describe.each(REQUEST_FILES)('%s', (file) => {
  test.each(load(file))('%s', (_, given) => {
    const verdicts = verdictsOn(given);
    const { actual, expected } = resultOf(given);
    expect(actual).toEqual(expected);
    for (const text of given.says ?? []) expect(describeVerdict(verdicts[0])).toContain(text);
    if (given.first) expect(stepLine(nextSteps(verdicts[0])[0])).toContain(given.first);
    for (const text of given.never ?? []) expect(describeVerdict(verdicts[0])).not.toContain(text);
    for (const verdict of verdicts) {
      const isClaimedByWebhook = ['delete-node', 'remove-annotation', 'evict-pod'].includes(verdict.operation);
      const takesTurn = verdict.operation === 'drain' && verdict.outcome !== 'refuse';
      const goes =
        takesTurn || (isClaimedByWebhook && ['MemberWillBeRemoved', 'MemberWillStop'].includes(verdict.code));
      if (!('claims' in given) && !['cordon', 'scale'].includes(verdict.operation))
        expect(verdict.claim !== undefined).toBe(goes);
      expect(warningOf([verdict])).not.toMatch(/\n|undefined/);
    }
  });
});

describe('matching', () => {
  test.each(load('matching'))('%s', (_, given) => {
    const matches = viewOf(given).members.map(({ id, match }) => [
      id,
      match.kind === 'one' ? `${match.hosts[0].name} ${match.evidence}` : match.kind,
    ]);
    expect(Object.fromEntries(matches)).toMatchObject(given.expect);
  });
});

describe('diagnoses', () => {
  test.each(load('diagnoses'))('%s', (_, given) => {
    const view = viewOf(given);
    const { diagnosis, members } = reportOf(view, []);
    const actual = Object.fromEntries([['etcd', diagnosis], ...members.map((each) => [each.name, each.diagnosis])]);
    expect(actual).toEqual(given.expect);
    const ailing = view.members.find(({ name }) => name in given.expect);
    const lines = (ailing ? repairSteps(view, ailing) : etcdSteps(view)).map(stepLine);
    if (given.first) expect(lines[0]).toContain(given.first);
    for (const part of given.never ?? []) expect(lines.join('\n')).not.toContain(part);
  });
});

describe.each(['findings', 'reports'])('%s', (file) => {
  test.each(load(file))('%s', (_, given) => {
    const findings = findingsOf(viewOf(given), { stuckLearnerAfter: 5 * MINUTE, stuckDeletionAfter: 5 * MINUTE });
    expect(findings.map(({ code, subject }) => `${code} ${subject}`)).toEqual(given.expect);
    expect(findings.filter(({ fix }) => fix.length === 0)).toEqual([]);
    let text = findings.flatMap(({ message, fix }) => [message, ...fix.map(stepLine)]).join('\n');
    for (const part of given.never ?? []) expect(text).not.toContain(part);
    for (const part of given.says ?? []) {
      expect(text).toContain(part);
      text = text.slice(text.indexOf(part));
    }
  });
});

describe('removal steps', () => {
  test.each(load('removal-steps'))('%s', (_, given) => {
    const view = viewOf(given);
    const { age = '1s', origin, position, ...spec } = given.record ?? {};
    const record: any = given.record && {
      name: 'r-cp2',
      createdAt: ago(age),
      origin,
      position,
      spec: { clusterId: 'c1', memberId: 'a2', intent: 'NodeDeleted', allowHealthy: true, ...spec },
      status: given.status ?? { phase: 'Pending' },
    };
    const claim = view.claims.find(({ name }) => name === 'r-cp2');
    const watchedMs = NOW - (given.watchedFor ? ago(given.watchedFor) : (claim?.reservedAt ?? NOW));
    const timing = { reservationLapse: 2 * MINUTE, intentLifetime: 10 * MINUTE, distributionGrace: 30_000 };
    const step: any = nextRemovalStep(
      view,
      {
        record,
        claim,
        watchedMs,
        reported: given.reported,
        goneBeforeStart: given.goneBeforeStart,
        wentWithOverride: given.wentWithOverride,
      },
      timing,
      given.mode ?? 'enforce',
    );
    const words = [
      step.do,
      step.status?.phase,
      step.status?.code,
      step.via && `${step.do === 'remove' ? 'via' : 'to'} ${step.via.id}`,
    ];
    expect(words.filter(Boolean).join(' ')).toBe(given.expect);
  });
});
