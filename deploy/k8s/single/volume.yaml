apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: credence
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
