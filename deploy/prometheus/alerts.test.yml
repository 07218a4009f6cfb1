# For `promtool test rules`. Each case lists all firing alerts, so a false positive also fails it.
rule_files:
  - alerts.yml

tests:
  - name: a healthy Payhook with a short backlog and some failures
    interval: 1m
    input_series:
      - &up { series: 'up{job="payhook"}', values: 1x40 }
      - { series: 'payhook_store_up{job="payhook"}', values: 1x40 }
      - { series: 'payhook_store_writable{job="payhook"}', values: 1x10 0 1x28 }
      - { series: 'payhook_worker_up{job="payhook"}', values: 0 0 1x38 }
      - { series: 'payhook_retries_overdue{job="payhook"}', values: 0x10 4x5 0x23 }
      - { series: 'payhook_backlog_age_seconds{job="payhook"}', values: 200x40 }
      - { series: 'payhook_dispatch_errors_total{job="payhook"}', values: 0x10 3x30 }
      - &successes { series: 'payhook_attempts_total{job="payhook",outcome="success"}', values: 0+60x40 }
      - { series: 'payhook_attempts_total{job="payhook",outcome="timeout"}', values: 0+2x40 }
      - { series: 'payhook_response_seconds_bucket{job="payhook",le="4"}', values: 0+60x40 }
      - { series: 'payhook_response_seconds_bucket{job="payhook",le="5"}', values: 0+62x40 }
      - { series: 'payhook_response_seconds_bucket{job="payhook",le="+Inf"}', values: 0+62x40 }
      - { series: 'payhook_first_attempt_delay_seconds_bucket{job="payhook",le="10"}', values: 0+59x40 }
      - { series: 'payhook_first_attempt_delay_seconds_bucket{job="payhook",le="30"}', values: 0+60x40 }
      - { series: 'payhook_first_attempt_delay_seconds_bucket{job="payhook",le="+Inf"}', values: 0+60x40 }
      - &starts { series: 'payhook_workflow_starts_total{job="payhook"}', values: 0+60x40 }
      - { series: 'payhook_eager_start_fallbacks_total{job="payhook"}', values: 0+5x40 }
    promql_expr_test:
      - &noAlerts
        expr: count by (alertname) (last_over_time(ALERTS{alertstate="firing"}[40m]))
        eval_time: 40m

  - name: low traffic, with only one endpoint's retries
    interval: 1m
    input_series:
      - *up
      - { series: 'payhook_attempts_total{job="payhook",outcome="connection"}', values: 0+1x40 }
      - { series: 'payhook_workflow_starts_total{job="payhook"}', values: 9x40 }
      - { series: 'payhook_eager_start_fallbacks_total{job="payhook"}', values: 9x40 }
    promql_expr_test: [*noAlerts]

  - name: a process that has exited
    interval: 1m
    input_series:
      - { series: 'up{job="payhook"}', values: 1x30 0x10 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples: [{ labels: '{alertname="PayhookDown"}', value: 1 }]

  - name: no process at all
    interval: 1m
    promql_expr_test:
      - <<: *noAlerts
        exp_samples: [{ labels: '{alertname="PayhookDown"}', value: 1 }]

  - name: a database outage
    interval: 1m
    input_series:
      - *up
      - { series: 'payhook_store_up{job="payhook"}', values: 1x30 0x10 }
      - { series: 'payhook_store_writable{job="payhook"}', values: 1x30 0x10 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples: [{ labels: '{alertname="PayhookStoreDown"}', value: 1 }]

  - name: a read-only database
    interval: 1m
    input_series:
      - *up
      - { series: 'payhook_store_up{job="payhook"}', values: 1x40 }
      - { series: 'payhook_store_writable{job="payhook"}', values: 1x30 0x10 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples: [{ labels: '{alertname="PayhookStoreReadOnly"}', value: 1 }]

  - name: one of two processes accepts events and delivers none
    interval: 1m
    input_series:
      - *up
      - *successes
      - { series: 'payhook_worker_up{job="payhook",instance="a"}', values: 1x40 }
      - { series: 'payhook_worker_up{job="payhook",instance="b"}', values: 1x30 0x10 }
      - { series: 'payhook_events_accepted_total{job="payhook",instance="b"}', values: 0+30x40 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples: [{ labels: '{alertname="PayhookWorkerDown"}', value: 1 }]

  - name: overdue retries with an empty backlog, reported by two processes
    interval: 1m
    input_series:
      - *up
      - *successes
      - { series: 'payhook_backlog_age_seconds{job="payhook"}', values: 0x40 }
      - { series: 'payhook_retries_overdue{job="payhook",instance="a"}', values: 0x20 165x20 }
      - { series: 'payhook_retries_overdue{job="payhook",instance="b"}', values: 0x20 165x20 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples: [{ labels: '{alertname="PayhookRetriesOverdue"}', value: 1 }]

  - name: a Temporal outage
    interval: 1m
    input_series:
      - *up
      - { series: 'payhook_attempts_total{job="payhook",outcome="success"}', values: 500x40 }
      - { series: 'payhook_backlog_age_seconds{job="payhook"}', values: 0+60x40 }
      - { series: 'payhook_dispatch_errors_total{job="payhook"}', values: 0+10x40 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples:
          - { labels: '{alertname="PayhookDeliveriesStalled"}', value: 1 }
          - { labels: '{alertname="PayhookDispatchFailing"}', value: 1 }
          - { labels: '{alertname="PayhookBacklogOld"}', value: 1 }

  - name: an overloaded Temporal, without eager starts
    interval: 1m
    input_series:
      - *up
      - *successes
      - *starts
      - { series: 'payhook_eager_start_fallbacks_total{job="payhook"}', values: 0+60x40 }
      - { series: 'payhook_first_attempt_delay_seconds_bucket{job="payhook",le="10"}', values: 0+30x40 }
      - { series: 'payhook_first_attempt_delay_seconds_bucket{job="payhook",le="30"}', values: 0+60x40 }
      - { series: 'payhook_first_attempt_delay_seconds_bucket{job="payhook",le="+Inf"}', values: 0+60x40 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples:
          - { labels: '{alertname="PayhookFirstAttemptsLate"}', value: 1 }
          - { labels: '{alertname="PayhookEagerStartsFallingBack"}', value: 1 }

  - name: a network on which most attempts time out
    interval: 1m
    input_series:
      - *up
      - *successes
      - { series: 'payhook_attempts_total{job="payhook",outcome="timeout"}', values: 0+90x40 }
      - { series: 'payhook_response_seconds_bucket{job="payhook",le="4"}', values: 0+60x40 }
      - { series: 'payhook_response_seconds_bucket{job="payhook",le="10"}', values: 0+150x40 }
      - { series: 'payhook_response_seconds_bucket{job="payhook",le="+Inf"}', values: 0+150x40 }
    promql_expr_test:
      - <<: *noAlerts
        exp_samples:
          - { labels: '{alertname="PayhookAttemptsFailing"}', value: 1 }
          - { labels: '{alertname="PayhookResponsesSlow"}', value: 1 }
