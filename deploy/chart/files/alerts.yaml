# Any replica's good news counts, so one cut-off host raises nothing. The waits outlast a host's reboot.
groups:
  - name: etcd-guard
    rules:
      - alert: EtcdGuardDown
        expr: absent(etcd_guard_ready == 1)
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: No etcd-guard replica is ready.
          runbook_url: docs/monitoring.md#etcdguarddown
      - alert: EtcdGuardBlind
        expr: |-
          max by (quorum) (etcd_guard_etcd_reachable) == 0
          or time() - max by (quorum) (etcd_guard_last_observation_timestamp_seconds) > 120
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: No etcd-guard replica can read the etcd {{ $labels.quorum }}.
          runbook_url: docs/monitoring.md#etcdguardblind
      - alert: EtcdGuardQuorumLost
        expr: |-
          max by (quorum) (etcd_guard_healthy_voters) <= max by (quorum) (etcd_guard_voters) / 2
          and max by (quorum) (etcd_guard_etcd_reachable) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The etcd {{ $labels.quorum }} has no healthy majority.
          runbook_url: docs/monitoring.md#etcdguardquorumlost
      - alert: EtcdGuardEtcdAlarm
        expr: max by (quorum, code) (etcd_guard_findings{code="EtcdAlarm"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The etcd {{ $labels.quorum }} has raised an alarm.
          runbook_url: docs/monitoring.md#etcdguardetcdalarm
      - alert: EtcdGuardNoFaultTolerance
        expr: |-
          max by (quorum) (etcd_guard_failures_to_spare) < 1
          and max by (quorum) (etcd_guard_voters) > 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: One more failure would stop the etcd {{ $labels.quorum }}.
          runbook_url: docs/monitoring.md#etcdguardnofaulttolerance
      - alert: EtcdGuardTurnHeld
        expr: min by (quorum) (etcd_guard_turn_held_seconds) > 3 * 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A host of the etcd {{ $labels.quorum }} has been drained or locked for hours, and other drains wait for it.
          runbook_url: docs/monitoring.md#etcdguardturnheld
      - alert: EtcdGuardStaleMember
        expr: max by (quorum, code) (etcd_guard_findings{code="StaleMember"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The etcd {{ $labels.quorum }} has an unreachable voter with no Node.
          runbook_url: docs/monitoring.md#etcdguardstalemember
      - alert: EtcdGuardDatabaseNearQuota
        expr: max by (quorum, code) (etcd_guard_findings{code="DatabaseNearQuota"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The database of the etcd {{ $labels.quorum }} is over 80% of its quota.
          runbook_url: docs/monitoring.md#etcdguarddatabasenearquota
      - alert: EtcdGuardMemberLagging
        expr: max by (quorum, code) (etcd_guard_findings{code="MemberLagging"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A voter of the etcd {{ $labels.quorum }} does not keep up.
          runbook_url: docs/monitoring.md#etcdguardmemberlagging
      - alert: EtcdGuardFinding
        expr: max by (quorum, code) (etcd_guard_findings{code!~"StaleMember|EtcdAlarm|EtcdUnreachable|QuorumLost|NoFaultTolerance|DatabaseNearQuota|MemberLagging|EtcdCertificateExpiring|EtcdCertificateExpired"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The etcd {{ $labels.quorum }} has the finding {{ $labels.code }}.
          runbook_url: docs/monitoring.md#etcdguardfinding
      - alert: EtcdGuardNoLeader
        expr: max(etcd_guard_leader) == 0 and max(etcd_guard_ready) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No etcd-guard replica holds the Lease, so no removal makes progress.
          runbook_url: docs/monitoring.md#etcdguardnoleader
      - alert: EtcdGuardReplicaNotReady
        expr: etcd_guard_ready == 0 and on () max(etcd_guard_ready) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The etcd-guard replica {{ $labels.instance }} is not ready.
          runbook_url: docs/monitoring.md#etcdguardreplicanotready
      - alert: EtcdGuardCertificateExpiring
        expr: min by (certificate) (etcd_guard_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: etcd-guard's {{ $labels.certificate }} certificate expires within 14 days.
          runbook_url: docs/monitoring.md#etcdguardcertificateexpiring
      - alert: EtcdGuardEtcdCertificateExpiring
        expr: min by (quorum, kind) (etcd_guard_etcd_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.kind }} certificate of the etcd {{ $labels.quorum }} has under 30 days left.
          runbook_url: docs/monitoring.md#etcdguardetcdcertificateexpiring
      - alert: EtcdGuardRejectingReviews
        expr: sum(rate(etcd_guard_rejected_reviews_total[10m])) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Something keeps sending etcd-guard requests that are not valid reviews.
          runbook_url: docs/monitoring.md#etcdguardrejectingreviews
