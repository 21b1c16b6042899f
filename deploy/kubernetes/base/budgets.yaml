apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rota-api}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rota, app.kubernetes.io/component: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rota-ingress}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rota, app.kubernetes.io/component: ingress}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rota-scheduler}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rota, app.kubernetes.io/component: scheduler}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rota-mailwatch}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rota, app.kubernetes.io/component: mailwatch}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rota-runner}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rota, app.kubernetes.io/component: runner}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rota-notifier}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rota, app.kubernetes.io/component: notifier}
