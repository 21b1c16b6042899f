# A service whose release needs newer tables exits until this has run, so the old pods serve on.
apiVersion: batch/v1
kind: Job
metadata:
  name: rota-migrate
spec:
  # A Job cannot be changed. Once it is gone, the next apply makes it anew.
  ttlSecondsAfterFinished: 60
  backoffLimit: 10
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: rota
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 384Mi}
