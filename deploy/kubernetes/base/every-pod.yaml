# Merged into each of Rota's pods, the migration's included.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      labels: {app.kubernetes.io/name: rota}
    spec:
      automountServiceAccountToken: false
      # Or a Service named rota-api would set ROTA_API_PORT and its kin.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rota
          image: rota
          envFrom:
            - configMapRef: {name: rota}
            - secretRef: {name: rota}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
