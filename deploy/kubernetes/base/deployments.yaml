# What differs between the services. Those with no `replicas` have an autoscaler.
# docs/performance.md has the measurements behind the requests.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota-api
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/component: api}
    spec:
      containers:
        - name: rota
          args: [serve, api]
          ports: [{name: http, containerPort: 8700}]
          resources:
            requests: {cpu: 200m, memory: 192Mi}
            limits: {memory: 512Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota-ingress
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: ingress}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ingress}
    spec:
      containers:
        - name: rota
          args: [serve, ingress]
          ports: [{name: http, containerPort: 8701}]
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 768Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota-scheduler
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/component: scheduler}
    spec:
      containers:
        - name: rota
          args: [serve, scheduler]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 384Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota-mailwatch
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: mailwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/component: mailwatch}
    spec:
      containers:
        - name: rota
          args: [serve, mailwatch]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota-runner
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: runner}
  template:
    metadata:
      labels: {app.kubernetes.io/component: runner}
    spec:
      containers:
        - name: rota
          args: [serve, runner]
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota-notifier
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: notifier}
  template:
    metadata:
      labels: {app.kubernetes.io/component: notifier}
    spec:
      containers:
        - name: rota
          args: [serve, notifier]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
