import { expiredCertificates } from './certificates.js';
import type { RecoveryFacts } from './recovery.js';
import { isListCurrent } from './view.js';
import { describeExpired, renewalSteps } from './wording/certificates.js';
import { formatBytes, type Step } from './wording/text.js';

/** etcd sets aside a log segment of this size when it starts. */
const LOG_SEGMENT_BYTES = 64_000_000;

/** Something that stops etcd and harms no data. A rebuild would lose writes, and then fail for the same reason. */
export interface Obstacle {
  code: 'EtcdCertificateExpired' | 'DiskFull';
  message: string;
  steps: Step[];
}

const AGAIN: Step = { text: 'Give etcd a minute. If it has no quorum then, run this again' };

export function obstacleTo({ view, local }: RecoveryFacts): Obstacle | undefined {
  const expired = expiredCertificates(view.etcd, view.now);
  if (expired.length > 0)
    return {
      code: 'EtcdCertificateExpired',
      message: `${describeExpired(expired)}. That harms no data, and no rebuild mends it.`,
      steps: [...renewalSteps(view, expired), AGAIN],
    };
  if (local?.freeBytes !== undefined && local.freeBytes < LOG_SEGMENT_BYTES && !isListCurrent(view))
    return {
      code: 'DiskFull',
      message: `the disk of ${local.dataDir} has ${formatBytes(local.freeBytes)} free, too little for etcd to start or to be rebuilt.`,
      steps: [
        { text: `Make room there, and on the other hosts if theirs are full too. Delete nothing in ${local.dataDir}` },
        AGAIN,
      ],
    };
  return undefined;
}
