# One server on one volume, with no replica and no backup. See docs/operations.md for backups.
apiVersion: v1
kind: Service
metadata: {name: postgres}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: postgres}
  ports: [{name: postgres, port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/name: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: postgres}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:18
          args:
            - postgres
            - --max_connections=300
            - --shared_buffers=512MB
            - --max_wal_size=2GB
            - --autovacuum_naptime=5s
            - --random_page_cost=1.1
          env:
            - {name: POSTGRES_USER, value: rota}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: rota, key: POSTGRES_PASSWORD}}
          ports: [{name: postgres, containerPort: 5432}]
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=rota]}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: scratch, mountPath: /var/run/postgresql, subPath: run}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: postgres}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/name: rota}}}]
      ports: [{port: postgres}]
