# Prometheus alert rules. They expect every admin port of one Rota to be scraped.
groups:
  - name: rota
    rules:
      - alert: RotaServiceDown
        expr: max by (service) (rota_replicas) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.service }} is running.
          runbook: Read that service's log; a bad setting or a missing migration is named in its last line.
      - alert: RotaSchedulerDown
        expr: absent(rota_replicas)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No scheduler is reporting, so schedules do not fire and most other alerts are blind.
          runbook: Start a scheduler, or mend the scrape. Missed times are caught up by each routine's catch_up.
      - alert: RotaStepsFailing
        expr: sum by (chore) (rate(rota_chore_failures_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The step "{{ $labels.chore }}" keeps failing.
          runbook: Run `rota doctor`. If many steps fail, Postgres is down, full or out of connections.
      - alert: RotaWebhooksUnavailable
        expr: sum(rate(rota_webhook_refusals_total{status="503"}[5m])) - (sum(rate(rota_triggers_total{kind="webhook", reason="paused"}[5m])) or vector(0)) > 0.05
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Webhook calls get 503, and senders that never retry lose them.
          runbook: Check Postgres, then add ingress replicas. Afterwards redeliver from senders such as GitHub.
      - alert: RotaSchedulesLate
        expr: max(rota_overdue_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A due time has had no trigger for over a minute.
          runbook: Check the schedulers' logs and CPU, and add a replica if they are busy.
      - alert: RotaRunnersBehind
        expr: max(rota_ready_age_seconds) > 60 and max(rota_runs_held) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Work has waited over a minute for a runner to look at it.
          runbook: The runners are down or full. Add replicas, or raise ROTA_RUNNER_CAPACITY.
      - alert: RotaRunsHeld
        expr: max(rota_runs_held) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No run may start, because of a restore or `rota hold`.
          runbook: Stop the runs that must not repeat, then run `rota release`.
      - alert: RotaRunsFailing
        expr: sum(increase(rota_runs_finished_total{status="failed"}[15m])) > 10 and sum(increase(rota_runs_finished_total{status="failed"}[15m])) / sum(increase(rota_runs_finished_total[15m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a quarter of runs fail.
          runbook: Find the reason on the dashboard. model_error points to a provider, internal_error to the runners' logs.
      - alert: RotaRunnersDying
        expr: sum(increase(rota_runs_finished_total{reason="interrupted"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A run failed because three runners died while working on it.
          runbook: Look for out-of-memory kills; raise the runners' memory limit or lower ROTA_RUNNER_CAPACITY.
      - alert: RotaInboxesStale
        expr: max(rota_inbox_staleness_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An inbox is ten minutes behind its check.
          runbook: Check the mailwatch logs and CPU, and add a replica. Mail waits in the inbox meanwhile.
      - alert: RotaNoticesLate
        expr: max(rota_notice_request_age_seconds) > 300 or max(rota_delivery_age_seconds{kind="mail"}) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: People are not being told of results, failures or approvals.
          runbook: Run `rota doctor` to test ROTA_SMTP_URL, and read the notifier's log. Nothing is lost meanwhile.
      - alert: RotaEventsUnpublished
        expr: max(rota_outbox_age_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events pile up in Postgres, so subscribers hear nothing and runs start late.
          runbook: Check NATS and its disk. The events are published when it is back.
      - alert: RotaConsumerBehind
        expr: max by (consumer) (rota_consumer_lag) > 50000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer }} is far behind."
          runbook: Add replicas of the service in its name. Its sweep finds the work meanwhile.
      - alert: RotaDeadLetters
        expr: max(rota_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: A handler gave up on an event.
          runbook: Read the cause with `rota dead-letters list`, then retry or discard it.
