# Alerts on what `gpuidx metrics` writes. Name this file under rule_files.
groups:
  - name: gpuidx
    rules:
      - alert: GpuidxMetricsStale
        expr: time() - gpuidx_metrics_timestamp_seconds > 600 or absent(gpuidx_metrics_timestamp_seconds)
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "gpuidx metrics are old or missing; see systemctl status gpuidx-metrics"}
      - alert: GpuidxMetricsPartial
        expr: gpuidx_metrics_part_up == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "gpuidx cannot work out {{ $labels.part }}; run gpuidx metrics to see why"}
      - alert: GpuidxDeliveryWarning
        expr: gpuidx_status == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Job records of {{ $labels.cluster }} are delayed; see gpuidx status"}
      - alert: GpuidxDeliveryCritical
        expr: gpuidx_status >= 2
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Job records of {{ $labels.cluster }} are not arriving; see gpuidx status"}
      - alert: GpuNeedsRepair
        expr: gpuidx_gpu_needs_action{action!="watch"} == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.gpu }} needs: {{ $labels.action }}; see gpuidx health"}
      - alert: GpuMakesJobsFail
        expr: gpuidx_suspect == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.gpu }} makes jobs fail; see gpuidx suspects"}
      - alert: GpuCollectorSilent
        expr: gpuidx_silent_collectors > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} collector(s) are silent; see gpuidx health"}
      - alert: GpuIdleForHours
        expr: gpuidx_longest_idle_seconds > 7200
        labels: {severity: warning}
        annotations: {summary: "A held GPU has been idle for hours; see gpuidx idle --running --for 2h"}
      - alert: GpuJobHangs
        expr: gpuidx_longest_hang_seconds > 900
        labels: {severity: warning}
        annotations: {summary: "A job hangs while its GPUs look busy; see gpuidx idle --running"}
