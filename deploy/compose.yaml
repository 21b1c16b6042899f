# Rota on one host. deploy/.env holds the four secrets named below, and any other setting: see
# docs/deployment.md.
name: rota

x-rota: &rota
  image: rota
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  env_file: [.env]
  environment:
    ROTA_DATABASE_URL: postgresql://rota:${POSTGRES_PASSWORD:?}@postgres/rota
    ROTA_NATS_URL: nats://rota:${NATS_PASSWORD:?}@nats:4222
    ROTA_SECRET_KEY: ${ROTA_SECRET_KEY:?}
    ROTA_OPERATOR_TOKEN: ${ROTA_OPERATOR_TOKEN:?}

x-service: &service
  <<: *rota
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9090/readyz')"]
    interval: 15s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, autovacuum_naptime=5s]
    environment:
      POSTGRES_USER: rota
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rota]
      interval: 2s
      retries: 60
  nats:
    image: nats:2.15-alpine
    restart: unless-stopped
    command: [--jetstream, --store_dir=/data, --user=rota, "--pass=${NATS_PASSWORD:?}"]
    volumes: [nats:/data]
  migrate:
    <<: *rota
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_started}
  api:
    <<: *service
    command: [serve, api]
    ports: ["127.0.0.1:8700:8700"]
  ingress:
    <<: *service
    command: [serve, ingress]
    ports: ["127.0.0.1:8701:8701"]
  scheduler: {<<: *service, command: [serve, scheduler]}
  mailwatch: {<<: *service, command: [serve, mailwatch]}
  runner: {<<: *service, command: [serve, runner]}
  notifier: {<<: *service, command: [serve, notifier]}

volumes:
  postgres:
  nats:
