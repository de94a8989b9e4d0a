# Prometheus rules. CredenceDown expects the scrape job to be named credence.
groups:
  - name: credence
    rules:
      - alert: CredenceDown
        expr: absent(up{job="credence"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No replica answers its scrape.}
      - alert: CredenceFailing
        expr: |
          sum by (job) (rate(credence_request_duration_seconds_count{route=~"/v1/.*", code="500"}[5m]))
            / sum by (job) (rate(credence_request_duration_seconds_count{route=~"/v1/.*"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 1% of requests fail. The log has the causes at level error.}
      - alert: CredenceUnavailable
        expr: |
          sum by (job) (rate(credence_request_duration_seconds_count{route=~"/v1/.*", code=~"429|503"}[5m]))
            / sum by (job) (rate(credence_request_duration_seconds_count{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 5% of requests are turned away. Check the store and the replicas' load.}
      - alert: CredenceSlow # A stream lasts as long as its caller likes, so only summaries count.
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(credence_request_duration_seconds_bucket{route=~"/v1/(normal|regression|.*/summary)", code="200"}[5m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 1% of summaries take more than 10 s.}
      - alert: CredenceLowAcceptance
        expr: histogram_quantile(0.5, sum by (job, sampler, le) (rate(credence_acceptance_ratio_bucket[15m]))) < 0.01
        for: 30m
        labels: {severity: info}
        annotations: {summary: Most constrained fits accept under 1% of proposals. Their constraints may conflict with their data.}
