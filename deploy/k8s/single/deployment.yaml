apiVersion: apps/v1
kind: Deployment
metadata:
  name: credence
spec:
  replicas: 1
  strategy: {type: Recreate} # The volume can be on only one node.
  template:
    spec:
      containers:
        - name: credence
          env:
            - {name: CREDENCE_STORE, value: /data/credence.db}
            - {name: CREDENCE_SHUTDOWN_DELAY, value: 0s} # There is no other replica to move to.
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: credence}
