import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync } from 'node:fs';
import type { EtcdMember } from '../lab/index.js';

/** Holds the network namespace that the campaign was started from, and must never filter. */
const OUTER_NAMESPACE = 'FAULTS_OUTER_NETWORK';
const FIRST_GROUP = 62_000;

const currentNamespace = (): string => readlinkSync('/proc/self/ns/net');

export function isInOwnNetwork(): boolean {
  const outer = process.env[OUTER_NAMESPACE];
  return outer !== undefined && outer !== currentNamespace();
}

/** Runs this program again in a new network namespace, which has only loopback. Gives its exit status. */
export async function rerunInOwnNetwork(): Promise<number> {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const child = spawn('unshare', ['--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...again], {
    stdio: 'inherit',
    env: { ...process.env, [OUTER_NAMESPACE]: currentNamespace() },
  });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child.kill(signal));
  const [status] = await once(child, 'exit');
  return status ?? 1;
}

/** On loopback every connection comes from 127.0.0.1, so a member's packets are told by the group that it runs in. */
export function inOwnGroup(machineIndex: number): string[] {
  return ['setpriv', '--clear-groups', `--regid=${FIRST_GROUP + machineIndex}`];
}

function nft(script: string): void {
  if (!isInOwnNetwork()) throw new Error('Packets are filtered only in a network namespace that the campaign made');
  execFileSync('nft', ['-f', '-'], { input: script });
}

/** Drops its packets to and from its peers, and with `everyone` its clients' too. */
export function partition(member: EtcdMember, from: 'peers' | 'everyone'): void {
  const group = member.spec.commandPrefix!.at(-1)!.split('=')[1];
  const ports = from === 'peers' ? '2380' : '{ 2379, 2380 }';
  nft(`table inet cut_${member.name} {
    chain output {
      type filter hook output priority 0;
      ip daddr ${member.address} tcp dport ${ports} drop
      ip saddr ${member.address} tcp sport ${ports} drop
      meta skgid ${group} tcp dport 2380 drop
    }
  }`);
}

export function endPartition(member: EtcdMember): void {
  nft(`delete table inet cut_${member.name}`);
}
