# Rota on your own Postgres and NATS, over verified TLS. Copy secrets.env.example to secrets.env,
# and put the certificates of the authorities that signed the two servers' beside it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rota
resources: [../base]
secretGenerator:
  - {name: rota, envs: [secrets.env]}
configMapGenerator:
  - name: rota
    behavior: merge
    literals:
      - PGSSLMODE=verify-full
      - PGSSLROOTCERT=/etc/rota/postgres-ca.crt
      - ROTA_NATS_CA=/etc/rota/nats-ca.crt
      - ROTA_NATS_REPLICAS=3
  - {name: rota-authorities, files: [postgres-ca.crt, nats-ca.crt]}
patches:
  - {path: authorities.yaml, target: {kind: Deployment}}
  - {path: authorities.yaml, target: {kind: Job}}
