import type { Change } from '../change.js';
import type { CheckReport } from '../commands/check.js';
import type { Diagnosis } from '../commands/doctor.js';
import type { History } from './history-text.js';
import type { Explanation } from '../explain/summary.js';
import type { ErrorReport } from '../failure.js';
import type { FleetStatus } from '../status/fleet.js';
import type { Status } from '../status/summary.js';
import type { RecoverySummary } from './recovery-text.js';

/** What etcd-guard prints with `-o json` or `-o yaml`. A later release may add fields and codes. */
export type Output =
  Status | FleetStatus | CheckReport | Explanation | History | Diagnosis | RecoverySummary | Change | ErrorReport;
