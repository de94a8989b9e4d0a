apiVersion: apps/v1
kind: Deployment
metadata:
  name: credence
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: credence}
  template:
    metadata:
      labels: {app.kubernetes.io/name: credence}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would be CREDENCE_* variables, like the settings.
      terminationGracePeriodSeconds: 140 # over the shutdown's delay and grace together
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: credence
          image: credence
          env:
            - {name: CREDENCE_METRICS_ADDR, value: ":9090"}
            - {name: CREDENCE_TOKEN_FILE, value: /etc/credence/tokens}
            - {name: CREDENCE_SHUTDOWN_DELAY, value: 10s} # for the pod's removal to reach every proxy
            - {name: CREDENCE_SHUTDOWN_GRACE, value: 125s} # over the compute deadline
            - {name: GOMEMLIMIT, value: 1800MiB} # under the memory limit
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 1Gi}
            limits: {cpu: "2", memory: 2Gi} # Go sizes its threads to the CPU limit.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /etc/credence, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tokens
          secret: {secretName: credence-tokens, defaultMode: 0440}
        - name: tmp
          emptyDir: {}
