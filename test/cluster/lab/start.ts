// Process 1's child in the lab's own namespaces: starts the cluster, then runs the command that it was given.
import { spawn, spawnSync } from 'node:child_process';
import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { runCommand, succeed } from '../../lab/index.js';
import { cluster } from './cluster.js';
import { BALANCER, inLab } from './layout.js';

/** Health checks as kubeadm's guide to load balancers has them: every 2 s, and down after three failures. */
const HAPROXY = `defaults
  mode tcp
  retries 1
  option redispatch
  timeout connect 5s
  timeout client 1h
  timeout server 1h
listen apiservers
  bind ${BALANCER}:6443
  balance roundrobin
  option httpchk GET /healthz
${cluster.hosts.map(({ name, address }) => `  server ${name} ${address}:6443 check check-ssl verify none\n`).join('')}`;

if (process.ppid !== 1) throw new Error('Run this through npm run test:cluster');
const input = [
  'link set lo up',
  'link add lan type bridge',
  `address add ${BALANCER}/24 dev lan`,
  'link set lan address 02:78:00:00:00:ff up',
].join('\n');
await succeed(runCommand('ip', ['-batch', '-'], { input }), 'ip');
writeFileSync(inLab('haproxy.cfg'), `global\n  maxconn 1000\n${HAPROXY}`);
const log = openSync(inLab('haproxy.log'), 'a');
spawn(inLab('bin/load-balancer'), ['-db', '-f', inLab('haproxy.cfg')], { stdio: ['ignore', log, log] }).unref();

// The hosts' disks are in memory, where nothing waits for a flush.
mkdirSync(inLab('hosts'));
await succeed(runCommand('mount', ['-t', 'tmpfs', '-o', 'mode=755', 'tmpfs', inLab('hosts')]), 'mount');
await cluster.host('cp1').makeImageStore();
await cluster.create();
console.log(`The cluster is up, after ${Math.round(process.uptime())} s.`);

const [command, ...args] = process.argv.slice(2);
process.exit(
  spawnSync(command!, args, { stdio: 'inherit', env: { ...process.env, ...cluster.environment } }).status ?? 1,
);
