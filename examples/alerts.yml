# Alert rules for Prometheus. List this file under `rule_files`, and scrape with a key that has the
# role `metrics`. Every replica reports the same drift, hence `max by`.
groups:
  - name: meanmap-models
    rules:
      - alert: MeanmapDrift
        expr: max by (model, version) (meanmap_drift_detected) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The traffic of {{ $labels.model }} has drifted."
          description: "Run `meanmap drift {{ $labels.model }} --version {{ $labels.version }}`."

      - alert: MeanmapColumnMoved
        expr: max by (model, version, column) (meanmap_drift_column_moved) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Column {{ $labels.column }} of {{ $labels.model }} has moved."
          description: Look for a changed unit, missing values or a new category.

      # This is no drift, and the estimate holds only while there is none.
      - alert: MeanmapProportionChanged
        expr: |
          abs(
            max by (model, label) (avg_over_time(meanmap_drift_label_proportion[1h]))
            - max by (model, label) (avg_over_time(meanmap_drift_label_proportion[1d] offset 1h))
          ) > 0.15
          unless on (model) max_over_time(meanmap_drift_detected[1h]) == 1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "The share of {{ $labels.label }} in {{ $labels.model }} has changed."
          description: Fit again with a recent bag as the target, or state a prior.

      - alert: MeanmapNoTraffic
        expr: time() - max by (model) (meanmap_drift_last_row_timestamp_seconds) > 86400
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.model }} has reported no traffic for a day."

  - name: meanmap-service
    rules:
      - alert: MeanmapDatabaseDown
        expr: min(meanmap_database_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Only loaded versions and known keys work, and no key can be revoked.

      - alert: MeanmapNoWorker
        expr: max(meanmap_workers) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No worker is alive, so fits wait.

      - alert: MeanmapServerErrors
        expr: |
          sum(rate(meanmap_requests_total{status=~"5..", route!="/health/workers"}[5m]))
          / sum(rate(meanmap_requests_total[5m])) > 0.01
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Over 1% of the requests fail.
