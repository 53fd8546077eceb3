import type { Step } from '../core/wording/text.js';

export type CheckCode =
  | 'NotInstalled'
  | 'CrdOutdated'
  | 'GuardNotRunning'
  | 'WarnMode'
  | 'NotGuarded'
  | 'FailsOpen'
  | 'MissingRBAC'
  | 'WrongCA'
  | 'CertificateExpired'
  | 'CertificateInvalid'
  | 'ClientCertificateRejected'
  | 'NoSecretPath'
  | 'Firewall'
  | 'NotListening'
  | 'NotCalled'
  | 'EtcdUnreachable'
  | 'MemberUnreachable'
  | 'EtcdAlarm'
  | 'ClockSkew'
  | 'PodNotReady'
  | 'NoSuchStatefulSet'
  | 'NoGate'
  | 'ProtectionOff'
  | 'NoSnapshot';

/** One thing that `doctor` looked at. `skipped`: it could not. */
export interface CheckResult {
  check:
    | 'installed'
    | 'permissions'
    | 'running'
    | 'certificate'
    | 'caller'
    | 'called'
    | 'etcd'
    | 'workloads'
    | 'pods'
    | 'gates'
    | 'protections'
    | 'snapshot';
  result: 'ok' | 'warning' | 'failed' | 'skipped';
  code?: CheckCode;
  message: string;
  fix: Step[];
}

export function passed(check: CheckResult['check'], message: string): CheckResult {
  return { check, result: 'ok', message, fix: [] };
}

export function skipped(check: CheckResult['check'], message: string): CheckResult {
  return { check, result: 'skipped', message, fix: [] };
}

export function failed(check: CheckResult['check'], code: CheckCode, message: string, ...fix: Step[]): CheckResult {
  return { check, result: 'failed', code, message, fix };
}

export function warned(check: CheckResult['check'], code: CheckCode, message: string, ...fix: Step[]): CheckResult {
  return { check, result: 'warning', code, message, fix };
}
