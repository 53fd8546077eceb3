import { replyTo } from '../../src/webhook/http/reply.js';
import { verdictsOn } from '../scenarios/questions.js';

const review: any = { apiVersion: 'admission.k8s.io/v1', uid: 'u', dryRun: false };
const warningsOn = (cases: object[], mode: any = 'enforce'): string[] =>
  (replyTo(review, cases.flatMap(verdictsOn) as any, mode).body as any).response.warnings;

const CORDON = { members: { cp3: 'silent' }, cordon: 'cp2' };
const TAINT = { hosts: { cp2: { taints: [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }] } } };
const hosts = { 'etcd-0': { nodeName: 'cp2' }, 'etcd-1': { nodeName: 'cp2' } };

test('a request gets one warning for each etcd, with every reason in it', () => {
  const untaint = { ...TAINT, update: 'cp2', to: { taints: [] } };
  expect(warningsOn([CORDON, untaint, { system: 'statefulset', hosts, cordon: 'cp2' }])).toEqual([
    expect.stringMatching(/^QuorumAtRisk: .* RoleTaintRemoved: /),
    expect.stringMatching(/^QuorumAtRisk: .*shop.etcd/),
  ]);
});

test('in warn mode it says so, and still ends with the command to paste', () => {
  expect(warningsOn([{ delete: 'cp2' }], 'warn')).toEqual([
    expect.stringMatching(/^NodeNotCordoned: .* warn mode\. .* {2}kubectl drain cp2 [^.]*$/),
  ]);
});
