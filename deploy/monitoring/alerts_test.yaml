# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy service, with a draining replica and long streams
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1x60}
      - {series: 'up{job="credence", instance="b"}', values: 0x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/v1/normal", code="200"}', values: 0+1000x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/v1/normal", code="500"}', values: 0+5x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/v1/normal", code="503"}', values: 0+20x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/readyz", code="503"}', values: 0+500x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal", code="200", le="10"}', values: 0+995x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal", code="200", le="30"}', values: 0+1000x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal", code="200", le="+Inf"}', values: 0+1000x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal/draws", code="200", le="10"}', values: 0+0x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal/draws", code="200", le="30"}', values: 0+500x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal/draws", code="200", le="+Inf"}', values: 0+500x60}
      - {series: 'credence_acceptance_ratio_bucket{job="credence", sampler="rejection", le="0.01"}', values: 0+4x60}
      - {series: 'credence_acceptance_ratio_bucket{job="credence", sampler="rejection", le="1"}', values: 0+10x60}
      - {series: 'credence_acceptance_ratio_bucket{job="credence", sampler="rejection", le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {eval_time: 50m, alertname: CredenceDown}
      - {eval_time: 50m, alertname: CredenceFailing}
      - {eval_time: 50m, alertname: CredenceUnavailable}
      - {eval_time: 50m, alertname: CredenceSlow}
      - {eval_time: 50m, alertname: CredenceLowAcceptance}
  - name: everything wrong
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 0x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/v1/normal", code="200"}', values: 0+90x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/v1/normal", code="500"}', values: 0+2x60}
      - {series: 'credence_request_duration_seconds_count{job="credence", route="/v1/normal", code="503"}', values: 0+8x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal", code="200", le="10"}', values: 0+85x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal", code="200", le="30"}', values: 0+90x60}
      - {series: 'credence_request_duration_seconds_bucket{job="credence", route="/v1/normal", code="200", le="+Inf"}', values: 0+90x60}
      - {series: 'credence_acceptance_ratio_bucket{job="credence", sampler="rejection", le="0.01"}', values: 0+6x60}
      - {series: 'credence_acceptance_ratio_bucket{job="credence", sampler="rejection", le="1"}', values: 0+10x60}
      - {series: 'credence_acceptance_ratio_bucket{job="credence", sampler="rejection", le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - eval_time: 50m
        alertname: CredenceDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica answers its scrape.}
      - eval_time: 50m
        alertname: CredenceFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: credence}
            exp_annotations: {summary: Over 1% of requests fail. The log has the causes at level error.}
      - eval_time: 50m
        alertname: CredenceUnavailable
        exp_alerts:
          - exp_labels: {severity: warning, job: credence}
            exp_annotations: {summary: Over 5% of requests are turned away. Check the store and the replicas' load.}
      - eval_time: 50m
        alertname: CredenceSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: credence}
            exp_annotations: {summary: Over 1% of summaries take more than 10 s.}
      - eval_time: 50m
        alertname: CredenceLowAcceptance
        exp_alerts:
          - exp_labels: {severity: info, job: credence, sampler: rejection}
            exp_annotations: {summary: Most constrained fits accept under 1% of proposals. Their constraints may conflict with their data.}
