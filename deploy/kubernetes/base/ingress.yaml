# Two hosts, so that webhooks can be public while the console stays on a private network.
apiVersion: v1
kind: Service
metadata: {name: rota-api}
spec:
  selector: {app.kubernetes.io/name: rota, app.kubernetes.io/component: api}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: rota-ingress}
spec:
  selector: {app.kubernetes.io/name: rota, app.kubernetes.io/component: ingress}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rota-console}
spec:
  tls: [{hosts: [rota.example.com], secretName: rota-console-tls}]
  rules:
    - host: rota.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: rota-api, port: {name: http}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rota-hooks}
spec:
  tls: [{hosts: [hooks.example.com], secretName: rota-hooks-tls}]
  rules:
    - host: hooks.example.com
      http:
        paths:
          - path: /hooks
            pathType: Prefix
            backend: {service: {name: rota-ingress, port: {name: http}}}
