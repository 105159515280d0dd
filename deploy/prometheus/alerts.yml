groups:
  - name: prequent-service
    rules:
      - alert: PrequentMissing
        expr: absent(up{job="prequent"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus finds no Prequent server."

      - alert: PrequentDown
        expr: up{job="prequent"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. It is down, or refuses the token."

      - alert: PrequentNotReady
        expr: prequent_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} serves no calls. Check its database."

      - alert: PrequentCommitsFail
        expr: increase(prequent_commit_failures_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to commit. Check the database's disk."

      - alert: PrequentCommitsSlow
        expr: histogram_quantile(0.9, rate(prequent_commit_seconds_bucket[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the commits of {{ $labels.instance }} take over a second."

      - alert: PrequentBatchesSlow
        expr: histogram_quantile(0.9, rate(prequent_batch_seconds_bucket[5m])) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is behind. A tenth of its batches take over 2.5 seconds."

      - alert: PrequentCallsFail
        expr: |
          sum by (job, instance) (rate(prequent_calls_total{code=~"INTERNAL|UNKNOWN|DATA_LOSS|UNAVAILABLE"}[5m]))
            / sum by (job, instance) (rate(prequent_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the calls to {{ $labels.instance }} fail through no fault of the caller."

      - alert: PrequentLosesLeases
        expr: increase(prequent_leases_lost_total[30m]) > 1.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing its lease. It is starved, or cut off from the database."

      - alert: PrequentSinkFails
        expr: prequent_failing_sinks > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A sink of {{ $labels.instance }} delivers nothing. `prequent plugins` says which."

      - alert: PrequentFeedFails
        expr: prequent_failing_feeds > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A feed of {{ $labels.instance }} reads nothing. The server's log says why."

      - alert: PrequentFeedSetsAside
        expr: increase(prequent_feed_set_aside_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A feed of {{ $labels.instance }} keeps setting messages aside."

  - name: prequent-streams
    rules:
      # Summed over replicas, so that it goes on firing when a model moves.
      - alert: PrequentStreamChanged
        expr: sum by (job) (prequent_open_alerts{severity="high"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A model has an open alert of high severity. `prequent incidents` names the cause."
