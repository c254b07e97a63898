# Prometheus rules for `run --metrics`. docs/guides/operations.md says what to do about each.
groups:
  - name: lance-tier
    rules:
      - alert: LanceTierDown
        expr: up{job="lance-tier"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach the job at {{ $labels.instance }}.
      - alert: LanceTierCommitLag
        expr: lance_commitLagSeconds > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Commits to {{ $labels.table }} have been pending for over ten minutes.
      - alert: LanceTierCheckpointsFail
        expr: delta(lance_numberOfFailedCheckpoints[15m]) > 0 and delta(lance_numberOfCompletedCheckpoints[15m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No checkpoint completes, so no row is committed.
      - alert: LanceTierIndexLag
        expr: lance_unindexedRows / ignoring (index) group_left lance_rows > 0.2 and lance_unindexedRows > 10000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The index {{ $labels.index }} of {{ $labels.table }} lacks over a fifth of the rows.
      - alert: LanceTierVectorsWaiting
        expr: lance_rowsWaitingForVectors > 0 and delta(lance_embeddedTexts[15m]) == 0 or delta(lance_rowsWaitingForVectors[1h]) > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rows of {{ $labels.table }} wait for {{ $labels.column }}, and the model is absent or too slow.
      - alert: LanceTierBadRows
        expr: increase(lance_badRows_total[15m]) > 0 or (lance_badRows_total > 0 unless lance_badRows_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: Rows have not fitted {{ $labels.table }}.
      - alert: LanceTierMaintenanceFails
        expr: increase(lance_maintenanceFailures_total[1h]) > 2 or lance_stepsInBackoff > 0 or increase(lance_rewriteMismatches_total[1h]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Maintenance of {{ $labels.table }} keeps failing.
      - alert: LanceTierStorage
        expr: lance_storedBytes > 10 * lance_liveBytes and lance_storedBytes > 1e9
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: The files of {{ $labels.table }} take over ten times its live bytes.
