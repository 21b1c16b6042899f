# For `promtool test rules`: each alert fires on its fault, and none on a healthy system.
rule_files: [alerts.yaml]
tests:
  - name: healthy, with a paused routine that is still being called
    interval: 1m
    input_series:
      - {series: 'rota_replicas{service="runner"}', values: 2x30}
      - {series: 'rota_chore_failures_total{chore="admission"}', values: 3x30}
      - {series: 'rota_webhook_refusals_total{status="503"}', values: 0+60x30}
      - {series: 'rota_triggers_total{kind="webhook", reason="paused"}', values: 0+60x30}
      - {series: 'rota_runs_finished_total{status="failed"}', values: 0+5x30}
      - {series: 'rota_runs_finished_total{status="succeeded"}', values: 0+100x30}
      - {series: rota_ready_age_seconds, values: 1x30}
      - {series: rota_runs_held, values: 0x30}
      - {series: rota_dead_letters, values: 0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: no scheduler
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="RotaSchedulerDown"}', value: 1}]
  - name: held runs are not blamed on the runners
    interval: 1m
    input_series:
      - {series: 'rota_replicas{service="runner"}', values: 2x30}
      - {series: rota_runs_held, values: 1x30}
      - {series: rota_ready_age_seconds, values: 0+60x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="RotaRunsHeld"}', value: 1}]
  - name: everything else wrong
    interval: 1m
    input_series:
      - {series: 'rota_replicas{service="runner"}', values: 0x30}
      - {series: 'rota_chore_failures_total{chore="admission"}', values: 0+30x30}
      - {series: 'rota_webhook_refusals_total{status="503"}', values: 0+60x30}
      - {series: rota_overdue_seconds, values: 0+60x30}
      - {series: rota_ready_age_seconds, values: 0+60x30}
      - {series: rota_runs_held, values: 0x30}
      - {series: 'rota_runs_finished_total{status="failed", reason="interrupted"}', values: 0+5x30}
      - {series: rota_inbox_staleness_seconds, values: 0+60x30}
      - {series: 'rota_delivery_age_seconds{kind="mail"}', values: 2000+60x30}
      - {series: rota_outbox_age_seconds, values: 0+60x30}
      - {series: 'rota_consumer_lag{consumer="rota-runner-work-ready"}', values: 60000x30}
      - {series: rota_dead_letters, values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RotaServiceDown"}', value: 1}
          - {labels: '{alertname="RotaStepsFailing"}', value: 1}
          - {labels: '{alertname="RotaWebhooksUnavailable"}', value: 1}
          - {labels: '{alertname="RotaSchedulesLate"}', value: 1}
          - {labels: '{alertname="RotaRunnersBehind"}', value: 1}
          - {labels: '{alertname="RotaRunsFailing"}', value: 1}
          - {labels: '{alertname="RotaRunnersDying"}', value: 1}
          - {labels: '{alertname="RotaInboxesStale"}', value: 1}
          - {labels: '{alertname="RotaNoticesLate"}', value: 1}
          - {labels: '{alertname="RotaEventsUnpublished"}', value: 1}
          - {labels: '{alertname="RotaConsumerBehind"}', value: 1}
          - {labels: '{alertname="RotaDeadLetters"}', value: 1}
