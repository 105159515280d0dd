# promtool test rules alerts_test.yml
# Each alert is silent at first, and then fires for the bad instance alone.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="prequent"}', values: 1x5 stale}
      - {series: 'up{job="other"}', values: 1x20}
    alert_rule_test:
      - {alertname: PrequentMissing, eval_time: 8m}
      - alertname: PrequentMissing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: prequent}
            exp_annotations:
              summary: "Prometheus finds no Prequent server."

  - interval: 1m
    input_series:
      - {series: 'up{job="prequent", instance="good"}', values: 1 1 0 1 1 1}
      - {series: 'up{job="prequent", instance="bad"}', values: 1 1 0 0 0 0}
      - {series: 'up{job="other"}', values: 0x5}
    alert_rule_test:
      - {alertname: PrequentDown, eval_time: 3m}
      - alertname: PrequentDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: prequent, instance: bad}
            exp_annotations:
              summary: "bad cannot be scraped. It is down, or refuses the token."

  - interval: 1m
    input_series:
      - {series: 'prequent_ready{instance="good"}', values: 1 1 0 1 1 1}
      - {series: 'prequent_ready{instance="bad"}', values: 1 1 0 0 0 0}
    alert_rule_test:
      - {alertname: PrequentNotReady, eval_time: 3m}
      - alertname: PrequentNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: "bad serves no calls. Check its database."

  - interval: 1m
    input_series:
      - {series: 'prequent_commit_failures_total{instance="good"}', values: 0 1x20}
      - {series: 'prequent_commit_failures_total{instance="bad"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: PrequentCommitsFail, eval_time: 5m}
      - alertname: PrequentCommitsFail
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: "bad keeps failing to commit. Check the database's disk."

  - interval: 1m
    input_series:
      - {series: 'prequent_commit_seconds_bucket{instance="good", le="1.0"}', values: 0+95x30}
      - {series: 'prequent_commit_seconds_bucket{instance="good", le="10.0"}', values: 0+100x30}
      - {series: 'prequent_commit_seconds_bucket{instance="good", le="+Inf"}', values: 0+100x30}
      - {series: 'prequent_commit_seconds_bucket{instance="bad", le="1.0"}', values: 0+50x30}
      - {series: 'prequent_commit_seconds_bucket{instance="bad", le="10.0"}', values: 0+100x30}
      - {series: 'prequent_commit_seconds_bucket{instance="bad", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: PrequentCommitsSlow, eval_time: 10m}
      - alertname: PrequentCommitsSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "A tenth of the commits of bad take over a second."

  - interval: 1m
    input_series:
      - {series: 'prequent_batch_seconds_bucket{instance="good", le="2.5"}', values: 0+95x30}
      - {series: 'prequent_batch_seconds_bucket{instance="good", le="10.0"}', values: 0+100x30}
      - {series: 'prequent_batch_seconds_bucket{instance="good", le="+Inf"}', values: 0+100x30}
      - {series: 'prequent_batch_seconds_bucket{instance="bad", le="2.5"}', values: 0+50x30}
      - {series: 'prequent_batch_seconds_bucket{instance="bad", le="10.0"}', values: 0+100x30}
      - {series: 'prequent_batch_seconds_bucket{instance="bad", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: PrequentBatchesSlow, eval_time: 10m}
      - alertname: PrequentBatchesSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "bad is behind. A tenth of its batches take over 2.5 seconds."

  - interval: 1m
    input_series:
      - {series: 'prequent_calls_total{instance="good", code="NOT_FOUND"}', values: 0+50x20}
      - {series: 'prequent_calls_total{instance="good", code="INTERNAL"}', values: 0+1x20}
      - {series: 'prequent_calls_total{instance="bad", code="OK"}', values: 0+50x20}
      - {series: 'prequent_calls_total{instance="bad", code="UNAVAILABLE"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: PrequentCallsFail, eval_time: 5m}
      - alertname: PrequentCallsFail
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "Over 5% of the calls to bad fail through no fault of the caller."

  - interval: 1m
    input_series:
      - {series: 'prequent_leases_lost_total{instance="good"}', values: 0x9 1x20}
      - {series: 'prequent_leases_lost_total{instance="bad"}', values: 0x9 1x9 2x10}
    alert_rule_test:
      - {alertname: PrequentLosesLeases, eval_time: 15m}
      - alertname: PrequentLosesLeases
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "bad keeps losing its lease. It is starved, or cut off from the database."

  - interval: 1m
    input_series:
      - {series: 'prequent_failing_sinks{instance="good"}', values: 1x3 0x12}
      - {series: 'prequent_failing_sinks{instance="bad"}', values: 1x15}
    alert_rule_test:
      - {alertname: PrequentSinkFails, eval_time: 5m}
      - alertname: PrequentSinkFails
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "A sink of bad delivers nothing. `prequent plugins` says which."

  - interval: 1m
    input_series:
      - {series: 'prequent_failing_feeds{instance="good"}', values: 1x3 0x12}
      - {series: 'prequent_failing_feeds{instance="bad"}', values: 1x15}
    alert_rule_test:
      - {alertname: PrequentFeedFails, eval_time: 3m}
      - alertname: PrequentFeedFails
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: "A feed of bad reads nothing. The server's log says why."

  - interval: 1m
    input_series:
      - {series: 'prequent_feed_set_aside_total{instance="good"}', values: 0 3x30}
      - {series: 'prequent_feed_set_aside_total{instance="bad"}', values: 0+2x30}
    alert_rule_test:
      - {alertname: PrequentFeedSetsAside, eval_time: 10m}
      - alertname: PrequentFeedSetsAside
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: "A feed of bad keeps setting messages aside."

  - interval: 1m
    input_series:
      - {series: 'prequent_open_alerts{job="prequent", instance="a", severity="low"}', values: 4x5}
      - {series: 'prequent_open_alerts{job="prequent", instance="a", severity="high"}', values: 0 0 1 0 0 0}
      - {series: 'prequent_open_alerts{job="prequent", instance="b", severity="high"}', values: 0 0 0 1 1 1}
    alert_rule_test:
      - {alertname: PrequentStreamChanged, eval_time: 1m}
      - alertname: PrequentStreamChanged
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: prequent}
            exp_annotations:
              summary: "A model has an open alert of high severity. `prequent incidents` names the cause."
