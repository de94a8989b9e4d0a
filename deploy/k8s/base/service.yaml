apiVersion: v1
kind: Service
metadata:
  name: credence
spec:
  selector: {app.kubernetes.io/name: credence}
  ports:
    - {name: http, port: 80, targetPort: http}
