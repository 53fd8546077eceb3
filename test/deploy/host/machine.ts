// What a kubelet and containerd could leave on the real machine.
import { existsSync, readFileSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';

export const CGROUPS = '/sys/fs/cgroup';

export const machineSettings = (): string[] =>
  ['vm/overcommit_memory', 'kernel/panic', 'kernel/panic_on_oops'].map((name) =>
    readFileSync(`/proc/sys/${name}`, 'utf8'),
  );

/** containerd's cgroups are the one thing that namespaces do not take away with them. */
export function containerCgroups(): string[] {
  const below = (folder: string): string[] => [
    ...readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .flatMap((entry) => below(join(folder, entry.name))),
    folder,
  ];
  const hierarchies = ['.', ...readdirSync(CGROUPS)].map((name) => join(CGROUPS, name, 'k8s.io'));
  return hierarchies.filter((folder) => existsSync(folder)).flatMap(below);
}

export function removeIfEmpty(cgroup: string): void {
  try {
    rmdirSync(cgroup);
  } catch (error) {
    if (!['EBUSY', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}
