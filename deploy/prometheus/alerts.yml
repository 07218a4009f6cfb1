# For a scrape job named "payhook". Failures of a single endpoint are reported as operational events: see docs/operating.md.
groups:
  - name: payhook
    rules:
      - alert: PayhookDown
        expr: up{job="payhook"} == 0 or absent(up{job="payhook"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A Payhook process cannot be scraped, or there is none.

      - alert: PayhookStoreDown
        expr: payhook_store_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Payhook cannot read its database, and is rejecting events.

      # An unreadable database is also unwritable, and PayhookStoreDown reports that.
      - alert: PayhookStoreReadOnly
        expr: payhook_store_writable == 0 unless payhook_store_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Payhook can read its database but cannot write to it. Check for a failover to a replica, or a full disk.

      - alert: PayhookWorkerDown
        expr: payhook_worker_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A Payhook process is running but not delivering. Check its connection to Temporal.

      # Every process reports the same database-wide value for the next gauges, so the rules take the maximum.
      - alert: PayhookRetriesOverdue
        expr: max by (job) (payhook_retries_overdue) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Retries are more than a minute past their scheduled time. Check Temporal and the workers.

      - alert: PayhookDeliveriesStalled
        expr: max by (job) (payhook_backlog_age_seconds) > 120 and sum by (job) (rate(payhook_attempts_total[2m])) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Deliveries are due and no attempts are being made. Check Temporal and the egress proxy.

      - alert: PayhookDispatchFailing
        expr: sum by (job) (rate(payhook_dispatch_errors_total[2m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Workflows cannot be started or signalled. Deliveries are queued in the database.

      - alert: PayhookBacklogOld
        expr: max by (job) (payhook_backlog_age_seconds) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A delivery has been due for over 15 minutes.

      - alert: PayhookFirstAttemptsLate
        expr: histogram_quantile(0.95, sum by (job, le) (rate(payhook_first_attempt_delay_seconds_bucket[5m]))) > 10
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over 5% of deliveries wait more than 10 s for their first attempt.

      # The minimum count prevents a few failed retries from firing this alert during low traffic.
      - alert: PayhookAttemptsFailing
        expr: |
          sum by (job) (rate(payhook_attempts_total{outcome!="success"}[5m]))
            / sum by (job) (rate(payhook_attempts_total[5m])) > 0.5
          and sum by (job) (increase(payhook_attempts_total[5m])) > 50
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Most attempts fail. Check their outcomes, and Payhook's DNS and network.

      - alert: PayhookResponsesSlow
        expr: histogram_quantile(0.95, sum by (job, le) (rate(payhook_response_seconds_bucket[5m]))) > 4
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Over 5% of attempts take more than 4 s.

      - alert: PayhookEagerStartsFallingBack
        expr: |
          sum by (job) (rate(payhook_eager_start_fallbacks_total[5m]))
            / sum by (job) (rate(payhook_workflow_starts_total[5m])) > 0.5
        for: 30m
        labels:
          severity: info
        annotations:
          summary: Most workflows start through the task queue, which is slower. Enable eager workflow start in Temporal.
