# Load with `rule_files`. The rules expect the worker to be scraped under the job `stream-er`.
groups:
  - name: stream-er
    rules:
      - alert: StreamErDown
        expr: up{job="stream-er"} == 0 or absent(up{job="stream-er"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The worker does not answer. Its last log line says why it stopped.
      - alert: StreamErStalled
        expr: >-
          sum by (job, instance) (stream_er_lag_records) > 0
          and sum by (job, instance) (rate(stream_er_records_total[10m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Input is waiting, and no record has been committed.
      - alert: StreamErFallingBehind
        expr: sum by (job, instance, topic) (stream_er_lag_records) > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} is {{ $value | humanize }} messages ahead of the worker."
      - alert: StreamErRegistryOutage
        expr: stream_er_input_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An Avro input waits for the Schema Registry.
      - alert: StreamErDeadLetters
        expr: increase(stream_er_dead_letters_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Some messages could not be used. Run `stream-er dead-letters list`.
      - alert: StreamErSlowAlerts
        expr: >-
          histogram_quantile(0.99,
          sum by (job, instance, le) (rate(stream_er_alert_latency_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One match in a hundred takes over 5 seconds.
