# For promtool test rules. In each case the daemon "bad" must set off the alert, and "good" none.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: down, or not ready
    interval: 1m
    input_series:
      - {series: 'up{job="gpuserve",instance="bad"}', values: 0x60}
      - {series: 'up{job="other",instance="other"}', values: 0x60}
      - {series: 'gpuserve_ready{instance="stopping"}', values: 0x60}
      - {series: 'gpuserve_ready{instance="good"}', values: 1 0 0 1x57}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 6m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveDown",severity="critical",job="gpuserve",instance="bad"}'
            value: 1
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveDown",severity="critical",instance="stopping"}'
            value: 1

  - name: no targets
    interval: 1m
    input_series:
      - {series: 'up{job="other",instance="other"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 11m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveNotScraped",severity="warning",job="gpuserve"}'
            value: 1

  - name: a restart, but not the reset of the counter
    interval: 1m
    input_series:
      - {series: 'gpuserve_restarts_total{instance="bad"}', values: 0x5 1x54}
      - {series: 'gpuserve_restarts_total{instance="good"}', values: 3x5 0x54}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 5m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 7m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveRestarted",severity="warning",instance="bad"}'
            value: 1

  - name: damaged files
    interval: 1m
    input_series:
      - {series: 'gpuserve_damaged_files{instance="bad"}', values: 2x60}
      - {series: 'gpuserve_damaged_files{instance="good"}', values: 0x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 1m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveDamagedFiles",severity="warning",instance="bad"}'
            value: 1

  - name: an internal error
    interval: 1m
    input_series:
      - {series: 'gpuserve_requests_refused_total{instance="bad",code="internal"}', values: 0x5 1x54}
      - {series: 'gpuserve_requests_refused_total{instance="good",code="not_found"}', values: 0+9x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 5m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 7m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveInternalErrors",severity="warning",instance="bad",code="internal"}'
            value: 1

  - name: refusals that go on, but not a burst
    interval: 1m
    input_series:
      - {series: 'gpuserve_requests_refused_total{instance="bad",code="queue_full"}', values: 0+1x60}
      - {series: 'gpuserve_requests_refused_total{instance="good",code="out_of_memory"}', values: 0 900x59}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 15m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 17m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveOutOfRoom",severity="warning",instance="bad",code="queue_full"}'
            value: 1

  - name: guesses, but not health checks
    interval: 1m
    input_series:
      - {series: 'gpuserve_requests_refused_total{instance="bad",code="unauthorized"}', values: 0+600x60}
      - {series: 'gpuserve_requests_refused_total{instance="good",code="unauthorized"}', values: 0+60x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 16m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveTokensRefused",severity="warning",instance="bad",code="unauthorized"}'
            value: 1

  - name: memory
    interval: 1m
    input_series:
      - {series: 'gpuserve_memory_used_bytes{instance="bad"}', values: 95x60}
      - {series: 'gpuserve_memory_limit_bytes{instance="bad"}', values: 100x60}
      - {series: 'gpuserve_memory_used_bytes{instance="good"}', values: 85x60}
      - {series: 'gpuserve_memory_limit_bytes{instance="good"}', values: 100x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 16m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveMemoryNearlyFull",severity="warning",instance="bad"}'
            value: 1

  - name: a quota, where 0 is none
    interval: 1m
    input_series:
      - {series: 'gpuserve_namespace_memory_bytes{instance="bad",name="a"}', values: 95x60}
      - {series: 'gpuserve_namespace_quota_bytes{instance="bad",name="a"}', values: 100x60}
      - {series: 'gpuserve_namespace_memory_bytes{instance="good",name="b"}', values: 95x60}
      - {series: 'gpuserve_namespace_quota_bytes{instance="good",name="b"}', values: 0x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 16m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveQuotaNearlyFull",severity="info",instance="bad",name="a"}'
            value: 1

  - name: long waits
    interval: 1m
    input_series:
      - {series: 'gpuserve_job_queue_seconds_bucket{instance="bad",le="30"}', values: 0+8x60}
      - {series: 'gpuserve_job_queue_seconds_bucket{instance="bad",le="120"}', values: 0+10x60}
      - {series: 'gpuserve_job_queue_seconds_bucket{instance="bad",le="+Inf"}', values: 0+10x60}
      - {series: 'gpuserve_job_queue_seconds_bucket{instance="good",le="30"}', values: 0+99x60}
      - {series: 'gpuserve_job_queue_seconds_bucket{instance="good",le="120"}', values: 0+100x60}
      - {series: 'gpuserve_job_queue_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 15m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 17m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveQueueSlow",severity="warning",instance="bad"}'
            value: 1

  - name: a queue that does not move, but not a busy or an idle one
    interval: 1m
    input_series:
      - {series: 'gpuserve_jobs_queued{instance="bad"}', values: 3x60}
      - {series: 'gpuserve_jobs_ended_total{instance="bad",state="done"}', values: 7x60}
      - {series: 'gpuserve_jobs_queued{instance="good"}', values: 3x60}
      - {series: 'gpuserve_jobs_ended_total{instance="good",state="done"}', values: 0+1x60}
      - {series: 'gpuserve_jobs_ended_total{instance="good",state="failed"}', values: 0x60}
      - {series: 'gpuserve_jobs_queued{instance="idle"}', values: 0x60}
      - {series: 'gpuserve_jobs_ended_total{instance="idle",state="done"}', values: 7x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 32m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveQueueStuck",severity="warning",instance="bad"}'
            value: 1

  - name: failures
    interval: 1m
    input_series:
      - {series: 'gpuserve_jobs_ended_total{instance="bad",state="done"}', values: 0+2x60}
      - {series: 'gpuserve_jobs_ended_total{instance="bad",state="failed"}', values: 0+1x60}
      - {series: 'gpuserve_jobs_ended_total{instance="good",state="done"}', values: 0+9x60}
      - {series: 'gpuserve_jobs_ended_total{instance="good",state="failed"}', values: 0+1x60}
      - {series: 'up{job="gpuserve",instance="good"}', values: 1x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 15m, exp_samples: []}
      - expr: 'ALERTS{alertstate="firing"}'
        eval_time: 17m
        exp_samples:
          - labels: 'ALERTS{alertstate="firing",alertname="GpuserveJobsFailing",severity="warning",instance="bad"}'
            value: 1
