import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { CommandResult } from '../command.js';
import type { Daemon } from '../daemon.js';
import type { Site } from '../site.js';

const STATE = '/var/lib/unit';
const MOUNT = 'mount --bind "$HOST_ROOT/etc" /etc && mount --bind "$HOST_ROOT/var/lib" /var/lib';

/** systemd, for one service with Restart=always. */
const SUPERVISOR = `cd ${STATE}
while :; do
  if [ -e active ]; then
    touch running
    sh -c "$SERVICE" & pid=$!
    while [ -e active ] && kill -0 $pid; do sleep 0.05; done
    kill $pid; wait $pid
    rm running
  fi
  sleep 0.05
done`;

const SYSTEMCTL = `cd ${STATE}
stop() { rm -f active; while [ -e running ]; do sleep 0.05; done; }
case "$*" in
  "start $UNIT") touch active ;;
  "stop $UNIT") stop ;;
  "enable --now $UNIT") touch enabled active ;;
  "disable --now $UNIT") rm -f enabled; stop ;;
  "restart kubelet") ;;
  *) echo "The stand-in cannot do systemctl $*" >&2; exit 1 ;;
esac`;

/** A machine with its own /etc and /var/lib, and one service that starts at boot if it is enabled. */
export class SystemdHost {
  readonly root: string;
  private supervisor?: Daemon;

  /** `service` is a shell command that execs the program. */
  constructor(
    private readonly site: Site,
    readonly name: string,
    private readonly unit: string,
    private readonly service: string,
  ) {
    this.root = join(site.dir, name);
    this.write(`${STATE}/enabled`, '');
    mkdirSync(this.path('/etc'));
    // awk is a link into this folder on Debian.
    if (existsSync('/etc/alternatives'))
      cpSync('/etc/alternatives', this.path('/etc/alternatives'), { recursive: true, verbatimSymlinks: true });
    this.install('systemctl', SYSTEMCTL);
    // A reboot here loses no write, and the real one would wait for every disk of this machine.
    this.install('sync', '');
  }

  get isActive(): boolean {
    return this.has(`${STATE}/active`);
  }

  path(path: string): string {
    return join(this.root, path);
  }

  has(path: string): boolean {
    return existsSync(this.path(path));
  }

  read(path: string): string {
    return readFileSync(this.path(path), 'utf8');
  }

  write(path: string, content: string, mode = 0o600): void {
    mkdirSync(dirname(this.path(path)), { recursive: true });
    writeFileSync(this.path(path), content, { mode });
  }

  /** Puts a shell script first on its PATH. */
  install(program: string, script: string): void {
    this.write(`/bin/${program}`, `#!/bin/sh\n${script}\n`, 0o700);
  }

  run(command: string): Promise<CommandResult> {
    const args = ['--map-root-user', '--mount', '--pid', '--kill-child', 'sh', '-c', `${MOUNT} && sh -c "$0"`, command];
    return this.site.run('unshare', args, { env: this.environment(), timeoutMs: 60_000 });
  }

  /** Cuts the power first, if it is on. */
  async boot(): Promise<void> {
    await this.supervisor?.kill();
    for (const file of ['active', 'running']) rmSync(this.path(`${STATE}/${file}`), { force: true });
    if (this.has(`${STATE}/enabled`)) this.write(`${STATE}/active`, '');
    const command = ['unshare', '--map-root-user', '--mount', '--pid', '--kill-child', 'sh', '-c'];
    this.supervisor = this.site.start(this.name, [...command, `${MOUNT} && ${SUPERVISOR}`], this.environment());
  }

  private environment(): NodeJS.ProcessEnv {
    const PATH = `${this.path('/bin')}:${process.env.PATH}`;
    return { PATH, HOST_ROOT: this.root, UNIT: this.unit, SERVICE: this.service };
  }
}
