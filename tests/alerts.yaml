# For `promtool test rules`.
rule_files: [../packaging/monitoring/alerts.yaml]
tests:
  - name: one broker that is cut off does not make partitions unavailable
    interval: 1m
    input_series:
      - {series: 'redpanda_cluster_health_leaderless_partitions{instance="a"}', values: 5x10}
      - {series: 'redpanda_cluster_health_leaderless_partitions{instance="b"}', values: 0x4 3x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: WeirPartitionsUnavailable}
      - eval_time: 8m
        alertname: WeirPartitionsUnavailable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 3 partitions have no leader.}
