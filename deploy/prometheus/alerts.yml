# Alerts for daemons that are scraped as the job "gpuserve".
groups:
  - name: gpuserve
    rules:
      # A daemon that cannot open its device answers the scrape with 503, and so counts as down.
      - alert: GpuserveDown
        expr: up{job="gpuserve"} == 0 or gpuserve_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not serving, or refuses the scrape's token."

      - alert: GpuserveNotScraped
        expr: absent(up{job="gpuserve"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No daemon is scraped, so no other alert can fire.

      - alert: GpuserveRestarted
        expr: increase(gpuserve_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lost its jobs and all but durable buffers. Its log says why."

      - alert: GpuserveDamagedFiles
        expr: gpuserve_damaged_files > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found durable buffers damaged. Its log names them."

      - alert: GpuserveInternalErrors
        expr: increase(gpuserve_requests_refused_total{code="internal"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answered 500. Its log has the request."

      - alert: GpuserveOutOfRoom
        expr: rate(gpuserve_requests_refused_total{code=~"out_of_memory|queue_full"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing requests with {{ $labels.code }}."

      - alert: GpuserveTokensRefused
        # The threshold is above the rate of a load balancer's health checks, one every 2 s.
        expr: rate(gpuserve_requests_refused_total{code="unauthorized"}[5m]) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses many tokens: one is stale, or someone is guessing."

      - alert: GpuserveMemoryNearlyFull
        expr: gpuserve_memory_used_bytes / gpuserve_memory_limit_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its device memory."

      - alert: GpuserveQuotaNearlyFull
        expr: gpuserve_namespace_memory_bytes / (gpuserve_namespace_quota_bytes > 0) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.name }} uses {{ $value | humanizePercentage }} of its quota."

      - alert: GpuserveQueueSlow
        expr: histogram_quantile(0.9, rate(gpuserve_job_queue_seconds_bucket[10m])) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the jobs on {{ $labels.instance }} wait over 30 s to start."

      - alert: GpuserveQueueStuck
        expr: |
          gpuserve_jobs_queued > 0
          and sum without (state) (rate(gpuserve_jobs_ended_total[5m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait on {{ $labels.instance }}, and none has ended for half an hour."

      - alert: GpuserveJobsFailing
        expr: |
          sum without (state) (rate(gpuserve_jobs_ended_total{state="failed"}[10m]))
          / sum without (state) (rate(gpuserve_jobs_ended_total[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the jobs on {{ $labels.instance }} fail."
