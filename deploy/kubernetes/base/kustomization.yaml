# Rota's six services. An overlay adds the Secret `rota` and says where Postgres and NATS are.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - deployments.yaml
  - migration.yaml
  - ingress.yaml
  - budgets.yaml
  - autoscaling.yaml
  - network.yaml
patches:
  - {path: every-pod.yaml, target: {kind: Deployment}}
  - {path: every-pod.yaml, target: {kind: Job}}
  - {path: every-service.yaml, target: {kind: Deployment}}
configMapGenerator:
  - name: rota
    literals:
      - ROTA_HOST=0.0.0.0
      - ROTA_ADMIN_PORT=9090
      - ROTA_PUBLIC_URL=https://rota.example.com
      - ROTA_HOOKS_URL=https://hooks.example.com
images:
  - {name: rota, newTag: 0.1.0}
