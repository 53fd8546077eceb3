/** When this certificate expires, in milliseconds, from the text of /metrics. */
export function expiryMetric(metrics: string, certificate: 'serving' | 'ca' | 'etcd-client'): number | undefined {
  const line = new RegExp(
    `^etcd_guard_certificate_expiry_timestamp_seconds\\{certificate="${certificate}"\\} (\\S+)$`,
    'm',
  );
  const seconds = line.exec(metrics)?.[1];
  return seconds === undefined ? undefined : Number(seconds) * 1000;
}
