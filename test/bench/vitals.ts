import { readdirSync, readlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type Replica, until } from '../lab/index.js';

/** For `nodeArgs` of a guard whose vitals will be read. */
export const WITH_VITALS = ['--expose-gc', '--require', fileURLToPath(new URL('servers/vitals.cjs', import.meta.url))];

export async function vitalsOf(replica: Replica) {
  const pid = replica.daemon!.pid!;
  const printed = () => replica.daemon!.output().match(/^\{"code":"Vitals".*$/gm) ?? [];
  const before = printed().length;
  process.kill(pid, 'SIGUSR2');
  const { heapUsed, rss, handles } = JSON.parse(await until(() => printed()[before], "the guard's vitals"));
  const isSocket = (fd: string) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`).startsWith('socket:');
    } catch {
      return false;
    }
  };
  return {
    heap: heapUsed / 2 ** 20,
    resident: rss / 2 ** 20,
    handles,
    sockets: readdirSync(`/proc/${pid}/fd`).filter(isSocket).length,
  };
}
