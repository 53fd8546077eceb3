import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { loadSettings } from '../../config/config-file.js';
import { CodedError } from '../../core/errors.js';
import { obstacleTo } from '../../core/recovery-obstacles.js';
import { planRecovery, type Recovery, type RecoveryFacts, type RecoveryRefusal } from '../../core/recovery.js';
import { UsageError } from '../../core/runtime.js';
import { describeSnapshot } from '../../core/wording/recovery.js';
import type { Step } from '../../core/wording/text.js';
import { archiveAt } from '../../etcd/snapshot-archive.js';
import { verifySnapshotFile } from '../../etcd/snapshot-checksum.js';
import { holdsKubernetes, snapshotMentions } from '../../etcd/snapshot-contents.js';
import { HOW_TO_GO_DIRECT, whyNoDirectAccess } from '../../observe/access.js';
import { connectCluster } from '../../observe/connect.js';
import { observeForRecovery } from '../../observe/recovery.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { printReport } from '../output/printer.js';
import { recoveryLines, summariseRecovery } from '../output/recovery-text.js';
import { refusal } from '../output/verdict-text.js';

export interface RecoverFlags extends CommonFlags, ReportFlags {
  snapshot?: string;
  from?: string;
}

const READY_TIMEOUT_MS = 3000;

/** Its path on the host, once it is known to be whole. */
async function verifiedSnapshot({ snapshot, hostRoot = '' }: RecoverFlags): Promise<string | undefined> {
  if (snapshot === undefined) return undefined;
  if (hostRoot !== '' && !isAbsolute(snapshot))
    throw new UsageError("with --host-root, give --snapshot's full path on the host");
  const path = resolve(snapshot);
  if (/[,"\p{Cc}]/u.test(path))
    throw new UsageError(
      'a container runtime cannot mount a path with a comma, a quote or a line break; rename the snapshot',
    );
  const unusable = (cause: unknown): never => {
    throw new UsageError(`cannot restore from ${path}`, { cause });
  };
  const archive = await archiveAt(hostRoot + path).catch(unusable);
  if (archive)
    throw new UsageError(
      `${path} is compressed, as a ${archive.format} file, so the snapshot in it cannot be checked.`,
      {
        steps: [{ text: 'Unpack it, and give the unpacked file to --snapshot', command: archive.unpack(path) }],
      },
    );
  await verifySnapshotFile(hostRoot + path).catch(unusable);
  if (!(await holdsKubernetes(hostRoot + path)))
    throw new UsageError(`cannot restore from ${path}: it has no kube-system, so it is not of a control plane's etcd`);
  return path;
}

async function snapshotNotes(file: string, { members }: Recovery): Promise<string[]> {
  const { size, mtime } = statSync(file);
  const urls = members.flatMap(({ peerURLs }) => peerURLs.map((url) => JSON.stringify(url)));
  return describeSnapshot(size, mtime, urls.length > 0 && !(await snapshotMentions(file, urls)));
}

/** An API server is ready only while its etcd has quorum. */
async function isApiServerReady(flags: RecoverFlags, context: Context): Promise<boolean> {
  try {
    const { api } = connectCluster(flags, context);
    return await api.isReady(api.connection, READY_TIMEOUT_MS);
  } catch {
    return false;
  }
}

function finishRecoverySteps({ local }: RecoveryFacts): Step[] {
  if (local?.forcedBy === undefined) return [];
  const text = `A recovery was left halfway: ${local.forcedBy} still forces a new cluster, so each restart would throw the other members out. Go on with its steps, from the one that stops etcd again`;
  return [{ text }];
}

function refuse({ refused, members }: RecoveryRefusal, facts: RecoveryFacts, flags: RecoverFlags): Error {
  const { view } = facts;
  if (refused === 'NoSuchMember')
    return new UsageError(
      `--from must name one of: ${members.map(({ name, id }) => (id ? `${name} (${id})` : name)).join(', ')}`,
    );
  if (refused === 'QuorumWorks') {
    const steps = [
      ...finishRecoverySteps(facts),
      { text: 'See what needs doing', command: 'etcd-guard status' },
      { text: 'If the hosts may have split into several clusters, name them all with --endpoints' },
      ...(flags.snapshot === undefined
        ? []
        : [{ text: 'To go back to the snapshot all the same, stop etcd on the other hosts, and run this again' }]),
    ];
    return refusal(
      refused,
      'etcd has quorum, so there is nothing to recover, and a recovery would split it.',
      steps,
      flags,
    );
  }
  const cause = view.etcd.reachable ? 'no sound voter answers' : view.etcd.cause;
  const steps = [
    { text: 'Bring the members back with their data, if you can; that loses nothing' },
    {
      text:
        flags.snapshot === undefined
          ? "Or run this as root on a host that still has etcd's data, or there with --snapshot FILE"
          : "The snapshot is sound, but this host has no etcd settings. Run this as root on a control-plane host, or put back a host's settings and certificates first: no snapshot holds them",
    },
  ];
  return refusal(refused, `there is no member to recover from: ${cause}.`, steps, flags, EXIT.unknown);
}

export async function recover(flags: RecoverFlags, context: Context): Promise<ExitCode> {
  const settings = loadSettings(flags);
  const why = whyNoDirectAccess(settings, flags.hostRoot);
  if (why !== undefined)
    throw new CodedError('NoDirectAccess', `recover needs a direct way to etcd, and ${why}. ${HOW_TO_GO_DIRECT}`);
  const snapshot = await verifiedSnapshot(flags);
  const facts = await observeForRecovery(settings, flags.hostRoot);
  const { view } = facts;
  const obstacle = obstacleTo(facts);
  if (obstacle) throw refusal(obstacle.code, obstacle.message, obstacle.steps, flags);
  // A rejected certificate says nothing about quorum.
  if (!view.etcd.reachable && !view.etcd.noAnswer)
    throw new CodedError('EtcdUnreachable', `etcd cannot be read: ${view.etcd.cause}`);
  const recovery = planRecovery(facts, { snapshot, from: flags.from });
  if ('refused' in recovery) throw refuse(recovery, facts, flags);
  // With no member to ask, the cluster's endpoint is the only other witness.
  if (!view.etcd.reachable && (await isApiServerReady(flags, context)))
    throw refuse({ refused: 'QuorumWorks', members: [] }, facts, flags);
  const notes = snapshot === undefined ? [] : await snapshotNotes((flags.hostRoot ?? '') + snapshot, recovery);
  printReport(summariseRecovery(facts, recovery, flags, notes), recoveryLines, flags, context);
  return EXIT.ok;
}
