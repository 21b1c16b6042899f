# Each replica holds up to ROTA_DATABASE_CONNECTIONS (8) connections, which bounds these maxima.
# A process uses at most one core, so the targets are shares of a core, not of the request.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: rota-api}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rota-api}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 600m}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: rota-ingress}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rota-ingress}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 700m}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: rota-runner}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rota-runner}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # Runs that are running, and queues that wait only for a runner, which holds 1,000 runs.
    # It needs an adapter for external metrics: see deploy/monitoring/adapter-rules.yaml.
    - type: External
      external:
        metric: {name: rota_runner_demand}
        target: {type: AverageValue, averageValue: "600"}
    - {type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 700m}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 600}
