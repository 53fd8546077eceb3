import { fitting } from './output-schema.js';
import { type Lab, until, type User } from '../../lab/index.js';

export const LOCK = 'etcdguard.dev/lock';
export const OVERRIDE = 'etcdguard.dev/override';
export const INTERN: User = { name: 'ivy', groups: ['system:masters', 'interns'] };
export const NO_INTERNS = {
  name: 'no-interns',
  expression: "!('interns' in user.groups)",
  message: 'ask the platform team',
};
export const TIMING = { probeInterval: '700ms', leaseDuration: '3s' };

/** `kubectl cordon` prints a refusal and still exits 0, so only its words tell. */
export async function refusalOfCordon(lab: Lab, name: string, options: object = {}): Promise<string | undefined> {
  return /denied the request: (.*)/.exec((await lab.kubectl(['cordon', name], options)).stderr)?.[1];
}

export async function json(lab: Lab, args: string[], options: object = {}): Promise<any> {
  const { exitCode, stdout, stderr } = await lab.cli([...args, '-o', 'json'], options);
  return { exitCode, stderr, ...fitting(JSON.parse(stdout)) };
}

/** `history`'s JSON, once it has an entry with this code and an authenticated user. The guard writes after it has answered. */
export function untilHistory(lab: Lab, code: string, args: string[] = []): Promise<any> {
  return until(async () => {
    const history = await json(lab, ['history', ...args]);
    if (history.entries.some((entry: any) => entry.code === code && entry.user !== '')) return history;
    throw new Error(JSON.stringify(history));
  }, `${code} in the history`);
}

export async function auditEvents(lab: Lab): Promise<any[]> {
  return lab.api.list('/api/v1/namespaces/default/events?labelSelector=etcdguard.dev/audit');
}
