apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: rota
          env:
            - {name: ROTA_DATABASE_URL, value: "postgresql://rota:$(POSTGRES_PASSWORD)@postgres:5432/rota"}
            - {name: ROTA_NATS_URL, value: "nats://rota:$(NATS_PASSWORD)@nats:4222"}
