import { Environment } from '@marcbachmann/cel-js';
import type { RuleInput } from '../core/decide/policy.js';

/** CEL's types, and what stands for a field that has no value. */
const EMPTY = { string: '', bool: false, int: 0, 'list<string>': [], 'list<dyn>': [] };
type Fields = Record<string, keyof typeof EMPTY>;

const each = (type: keyof typeof EMPTY, names: string): Fields =>
  Object.fromEntries(names.split(' ').map((name) => [name, type]));

const MEMBER: Fields = {
  ...each(
    'string',
    'id name health contact detail since healthySince joiningSince joinedAt match host node zone evidence leaving version',
  ),
  ...each('int', 'dbSizeBytes dbSizeInUseBytes quotaBytes revision raftIndex raftLag latencyMs'),
  ...each('bool', 'learner leader overridden'),
  ...each('list<string>', 'peerURLs clientURLs'),
};

const ETCD: Fields = {
  ...each('string', 'quorum system topology state cause clusterId leader'),
  ...each('bool', 'reachable quorate survivesZoneLoss'),
  ...each('list<string>', 'criticalZones'),
  ...each('int', 'voters healthyVoters failuresToSpare'),
  ...each('list<dyn>', 'alarms otherClusters findings'),
};

/** With every field declared, a mistyped one is found when the rule is compiled. */
export function ruleEnvironment(maxAstNodes: number): Environment {
  const strings = 'map<string, string>';
  return new Environment({ enableOptionalTypes: true, limits: { maxAstNodes } })
    .registerType('Member', { schema: MEMBER })
    .registerVariable('operation', 'string')
    .registerVariable('user', { schema: { username: 'string', groups: 'list<string>' } })
    .registerVariable('node', { schema: { name: 'string', labels: strings, annotations: strings } })
    .registerVariable('member', 'Member')
    .registerVariable('etcd', { schema: { ...ETCD, members: 'list<Member>' } })
    .registerVariable('now', 'google.protobuf.Timestamp');
}

function typed(fields: Fields, source: object): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  for (const [name, type] of Object.entries(fields)) {
    const value = (source as Record<string, unknown>)[name] ?? EMPTY[type];
    values[name] = type === 'int' ? BigInt(value as number) : value;
  }
  return values;
}

export function variablesFor({ operation, user, node, member, etcd, now }: RuleInput): Record<string, unknown> {
  const { name = '', labels = {}, annotations = {} } = node ?? {};
  return {
    operation,
    user,
    // The library tells an object's type by its `constructor`, which a label of that name would hide.
    node: { name, labels: new Map(Object.entries(labels)), annotations: new Map(Object.entries(annotations)) },
    member: typed(MEMBER, member),
    etcd: { ...typed(ETCD, etcd), members: etcd.members.map((other) => typed(MEMBER, other)) },
    now: new Date(now),
  };
}
