# Nothing may connect to a pod here unless a policy allows it. Label the namespace of your ingress
# controller rota/access=traffic, and that of Prometheus rota/access=metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: rota-traffic}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: rota}
  ingress:
    - from: [{namespaceSelector: {matchLabels: {rota/access: traffic}}}]
      ports: [{port: http}]
    - from: [{namespaceSelector: {matchLabels: {rota/access: metrics}}}]
      ports: [{port: admin}]
---
# A second fence behind Rota's own egress guard: no link-local address, such as a cloud's metadata
# service. Name lookups are exempt, since a node's DNS cache often has such an address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: rota-egress}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: rota}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
        - ipBlock: {cidr: "::/0", except: ["fe80::/10"]}
