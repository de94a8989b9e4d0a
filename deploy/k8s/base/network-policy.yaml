# In: the API from namespaces labelled credence-client=true, and metrics from the namespace monitoring. Out: nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: credence
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: credence}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {credence-client: "true"}
      ports: [{port: http}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: metrics}]
