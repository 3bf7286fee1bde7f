# For `promtool test rules`. Each alert is quiet at first, and fires later.
rule_files: [../../contrib/prometheus/gpuidx.rules.yml]
tests:
  - interval: 1m
    input_series: [{series: 'gpuidx_metrics_timestamp_seconds{cluster="lab"}', values: 0+60x10 600x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuidxMetricsStale}
      - eval_time: 50m
        alertname: GpuidxMetricsStale
        exp_alerts:
          - exp_labels: {cluster: lab, severity: warning}
            exp_annotations: {summary: "gpuidx metrics are old or missing; see systemctl status gpuidx-metrics"}
  - interval: 1m
    input_series: [{series: 'gpuidx_metrics_part_up{cluster="lab",part="idle"}', values: 1x10 0x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuidxMetricsPartial}
      - eval_time: 50m
        alertname: GpuidxMetricsPartial
        exp_alerts:
          - exp_labels: {cluster: lab, severity: warning, part: idle}
            exp_annotations: {summary: "gpuidx cannot work out idle; run gpuidx metrics to see why"}
  - interval: 1m
    input_series: [{series: 'gpuidx_status{cluster="lab"}', values: 0x10 1x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuidxDeliveryWarning}
      - eval_time: 50m
        alertname: GpuidxDeliveryWarning
        exp_alerts:
          - exp_labels: {cluster: lab, severity: warning}
            exp_annotations: {summary: "Job records of lab are delayed; see gpuidx status"}
  - interval: 1m
    input_series: [{series: 'gpuidx_status{cluster="lab"}', values: 1x10 2x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuidxDeliveryCritical}
      - eval_time: 50m
        alertname: GpuidxDeliveryCritical
        exp_alerts:
          - exp_labels: {cluster: lab, severity: critical}
            exp_annotations: {summary: "Job records of lab are not arriving; see gpuidx status"}
  - interval: 1m
    input_series: [{series: 'gpuidx_gpu_needs_action{cluster="lab",gpu="n1:2",action="replace"}', values: _x11 1x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuNeedsRepair}
      - eval_time: 50m
        alertname: GpuNeedsRepair
        exp_alerts:
          - exp_labels: {cluster: lab, severity: critical, gpu: "n1:2", action: replace}
            exp_annotations: {summary: "n1:2 needs: replace; see gpuidx health"}
  - interval: 1m
    input_series: [{series: 'gpuidx_suspect{cluster="lab",gpu="n1:2"}', values: _x11 1x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuMakesJobsFail}
      - eval_time: 50m
        alertname: GpuMakesJobsFail
        exp_alerts:
          - exp_labels: {cluster: lab, severity: critical, gpu: "n1:2"}
            exp_annotations: {summary: "n1:2 makes jobs fail; see gpuidx suspects"}
  - interval: 1m
    input_series: [{series: 'gpuidx_silent_collectors{cluster="lab"}', values: 0x10 2x50}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuCollectorSilent}
      - eval_time: 50m
        alertname: GpuCollectorSilent
        exp_alerts:
          - exp_labels: {cluster: lab, severity: warning}
            exp_annotations: {summary: "2 collector(s) are silent; see gpuidx health"}
  - interval: 1m
    input_series: [{series: 'gpuidx_longest_idle_seconds{cluster="lab"}', values: 6000+60x60}]
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuIdleForHours}
      - eval_time: 50m
        alertname: GpuIdleForHours
        exp_alerts:
          - exp_labels: {cluster: lab, severity: warning}
            exp_annotations: {summary: "A held GPU has been idle for hours; see gpuidx idle --running --for 2h"}
  - interval: 1m
    input_series: [{series: 'gpuidx_longest_hang_seconds{cluster="lab"}', values: 0x10 600+60x50}]
    alert_rule_test:
      - {eval_time: 12m, alertname: GpuJobHangs}
      - eval_time: 30m
        alertname: GpuJobHangs
        exp_alerts:
          - exp_labels: {cluster: lab, severity: warning}
            exp_annotations: {summary: "A job hangs while its GPUs look busy; see gpuidx idle --running"}
