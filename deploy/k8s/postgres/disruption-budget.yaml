apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: credence
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: credence}
