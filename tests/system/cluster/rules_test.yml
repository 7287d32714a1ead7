# For `promtool test rules`.
rule_files: [../../../tools/deploy/snowgun.rules.yml]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - {series: 'up{job="snowgun",instance="a"}', values: 1 0 0 0 1}
      - {series: 'up{job="other",instance="b"}', values: 0 0 0 0 0}
      - series: 'snowgun_alert{alert="SnowgunPoolFull",severity="critical",stream="s",instance="a"}'
        values: _ 1 1 stale
      - {series: 'snowgun_ready{instance="a"}', values: 0x10}
      - {series: 'snowgun_ready{instance="drained"}', values: 0x10}
      - {series: 'snowgun_draining{instance="a"}', values: 0x10}
      - {series: 'snowgun_draining{instance="drained"}', values: 1x10}
      - {series: 'snowgun_gateway_server_set_aside{instance="g",server="a"}', values: 0 1 0}
    alert_rule_test:
      - {alertname: SnowgunServerSetAside, eval_time: 0s}
      - alertname: SnowgunServerSetAside
        eval_time: 15s
        exp_alerts:
          - exp_labels: {instance: g, server: a, severity: critical}
            exp_annotations:
              summary: g will not use a, which could repeat ids
              runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunserversetaside
      - {alertname: SnowgunNotReady, eval_time: 105s}
      - alertname: SnowgunNotReady
        eval_time: 120s
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: a cannot issue in some stream
              runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunnotready
      - {alertname: SnowgunDown, eval_time: 30s}
      - alertname: SnowgunDown
        eval_time: 45s
        exp_alerts:
          - exp_labels: {job: snowgun, instance: a, severity: critical}
            exp_annotations:
              summary: a cannot be scraped
              runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgundown
      - {alertname: SnowgunDown, eval_time: 60s}
      - alertname: SnowgunPoolFull
        eval_time: 15s
        exp_alerts:
          - exp_labels: {instance: a, severity: critical, stream: s}
            exp_annotations:
              summary: A core can find no free range
              runbook_url: file:///usr/share/doc/snowgun/runbook.md#snowgunpoolfull
      - {alertname: SnowgunPoolFull, eval_time: 45s}
      - {alertname: SnowgunLeaseLost, eval_time: 15s}
