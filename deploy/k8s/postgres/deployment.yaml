apiVersion: apps/v1
kind: Deployment
metadata:
  name: credence
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: credence}
      containers:
        - name: credence
          env:
            - name: CREDENCE_STORE
              valueFrom:
                secretKeyRef: {name: credence-store, key: url}
