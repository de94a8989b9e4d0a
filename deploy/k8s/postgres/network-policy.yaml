# Out: DNS and PostgreSQL. Add a `to` that names your database to narrow it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: credence-store
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: credence}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 5432}]
