import { SECTION_BYTES } from '../../src/core/trail/section.js';
import { CONTROL_PLANE, type Guard, guardCalls, nodePath, succeed } from '../lab/index.js';
import { check, type Row } from './measure.js';

const REFUSALS = 10_000;
const SENDERS = 8;
const OVERRIDE = 'etcdguard.dev/override';

/** One controller is refused over and over by the real API server, after a person has set the override. */
export async function trailUnderRetries(guard: Guard): Promise<Row[]> {
  const { lab } = guard;
  for (const reason of ['disk failed', null])
    await lab.api.patch(nodePath('cp3'), { metadata: { annotations: { [OVERRIDE]: reason } } });
  const name = 'system:serviceaccount:ops:reaper';
  const controller = lab.apiAs({ name, groups: ['system:masters'] });
  const from = Date.now();
  const send = async (): Promise<void> => {
    for (let sent = 0; sent < REFUSALS / SENDERS; sent++) {
      const reply = await controller.request('PATCH', nodePath('cp2'), {
        metadata: { labels: { [CONTROL_PLANE]: null } },
      });
      check(reply.message.includes('RoleLabelProtected'), reply.message);
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, send));
  await guard.stop();
  const seconds = Math.round((Date.now() - from) / 1000);

  const { entries } = JSON.parse(await succeed(lab.cli(['history', '-o', 'json']), 'history'));
  check(entries.find((entry) => entry.user === name)?.count === REFUSALS, 'every refusal is counted');
  const hasOverride = entries.some(({ reason }) => reason === 'disk failed');
  const stored = await lab.api.list('/api/v1/namespaces/etcd-guard/configmaps');
  const bytes = JSON.stringify(stored.filter(({ metadata }) => metadata.name.includes('history'))).length;
  const writes = guardCalls(lab.audit(), from).filter(({ objectRef }) => objectRef?.resource === 'configmaps').length;
  return [
    {
      measure: 'The audit trail after 10,000 refusals of one controller',
      ours: `${(bytes / 1024).toFixed(1)} KiB; ${writes} writes in ${seconds} s; the earlier override is ${hasOverride ? 'there' : 'gone'}`,
      beside: '',
      result: '',
      target: 'within its size, with the override',
      met: hasOverride && bytes <= SECTION_BYTES,
    },
  ];
}
