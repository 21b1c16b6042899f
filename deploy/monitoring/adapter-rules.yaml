# For prometheus-adapter: the external metric that the runners' autoscaler follows.
externalRules:
  - seriesQuery: rota_runs_running
    resources: {namespaced: false}
    name: {as: rota_runner_demand}
    metricsQuery: max(rota_runs_running + rota_ready_queues * (1 - rota_runs_held))
