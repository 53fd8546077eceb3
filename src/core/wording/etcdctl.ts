import type { Member } from '../model.js';
import { isControlPlane, type View } from '../view.js';
import { labelOf } from './members.js';
import { sh, type Step } from './text.js';

/** One that several members advertise may reach any of them. */
function ownUrl(view: View, member: Member): string {
  const isShared = (url: string): boolean =>
    view.members.some((other) => other.id !== member.id && other.clientURLs.includes(url));
  return member.clientURLs.find((url) => !isShared(url)) ?? member.clientURLs[0] ?? '';
}

/** etcdctl gives up after 5 s by default, which a large database outlasts. */
export function etcdctl(view: View, member: Member, words: string): string {
  const url = ownUrl(view, member);
  const own = (path: string): string => sh`${path}`;
  const onAnyHost = (path: string): string => path.replace('*', '"$(hostname)"');
  const files = view.clientFiles ?? (isControlPlane(view) ? view.profile.clientFiles : {});
  const flags = Object.entries(url.startsWith('https:') ? files : {}).flatMap(([flag, path]) =>
    typeof path === 'string' ? `--${flag} ${(view.clientFiles ? own : onAnyHost)(path)}` : [],
  );
  return ['etcdctl', sh`--endpoints ${url}`, ...flags, '--command-timeout 10m', words].join(' ');
}

export function whereToRun(view: View, member: Member): Step[] {
  if (view.clientFiles) return [];
  if (!isControlPlane(view))
    return [{ text: 'Run these in one of its Pods, with ETCDCTL_USER, ETCDCTL_CACERT and so on if it needs them' }];
  const prefix = view.profile.etcdctlPrefix?.(labelOf(member));
  const hint = prefix === undefined ? '' : `; if it has no etcdctl, put "${prefix}" before each`;
  return [{ text: `Run these as root on a control-plane host${hint}` }];
}
