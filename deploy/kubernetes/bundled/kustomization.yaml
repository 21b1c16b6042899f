# Rota with a Postgres and a three-node NATS of its own. Copy secrets.env.example to secrets.env.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rota
resources: [../base, postgres.yaml, nats.yaml]
secretGenerator:
  - {name: rota, envs: [secrets.env]}
configMapGenerator:
  - {name: rota, behavior: merge, literals: [ROTA_NATS_REPLICAS=3]}
  - {name: nats, files: [nats.conf]}
patches:
  - {path: servers.yaml, target: {kind: Deployment}}
  - {path: servers.yaml, target: {kind: Job}}
