import type { CommandResult, Guard, Lab } from '../../lab/index.js';
import { until } from '../../lab/index.js';

/** The companion looks this often, so that tests spend little time waiting for it. */
export const BRISK = { probeInterval: '700ms' };

export function expectRefused(result: CommandResult, code: string): string {
  expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`denied the request: ${code}:`) });
  return result.stderr;
}

export function expectDone(result: CommandResult): string {
  expect(result).toMatchObject({ exitCode: 0, stderr: expect.any(String) });
  return result.stderr;
}

export const commandsOf = (fix: { command?: string }[]): string[] => fix.flatMap(({ command }) => command ?? []);

export const idsOf = (lab: Lab, ...machines: string[]): string[] => machines.map((name) => lab.member(name).id).sort();

/** Waits until the member's EtcdMemberRemoval has this code, and gives its phase. */
export function untilRemoval(guard: Guard, memberId: string, code: string): Promise<string> {
  return until(async () => {
    const record = (await guard.removals()).find(({ spec }) => spec.memberId === memberId);
    expect(record?.status).toMatchObject({ code });
    return record.status.phase;
  }, `the removal of ${memberId} to say ${code}`);
}
