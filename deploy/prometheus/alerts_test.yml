# promtool test rules deploy/prometheus/alerts_test.yml
# In each test the job `armwise` has the trouble, and `armwise-well` is a near miss that must stay quiet.
rule_files: [alerts.yml]

tests:
  - name: one replica goes, and then the other
    interval: 1m
    input_series:
      - { series: 'up{job="armwise", instance="a"}', values: 0x30 }
      - { series: 'up{job="armwise", instance="b"}', values: 1x9 0x20 }
      - { series: 'up{job="armwise-well", instance="c"}', values: 1x30 }
      - { series: 'up{job="other", instance="d"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: ArmwiseDown, exp_alerts: [] }
      - eval_time: 9m
        alertname: ArmwiseReplicaDown
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning, instance: a }
            exp_annotations: { summary: "a cannot be scraped." }
      - eval_time: 13m
        alertname: ArmwiseDown
        exp_alerts:
          - exp_labels: { job: armwise, severity: critical }
            exp_annotations: { summary: "No replica can be scraped." }
      - { eval_time: 13m, alertname: ArmwiseReplicaDown, exp_alerts: [] }

  - name: there is no target at all
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x5 }
    alert_rule_test:
      - eval_time: 3m
        alertname: ArmwiseDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No replica can be scraped." }

  - name: a quarter of decisions are degraded
    interval: 15s
    input_series:
      - { series: 'armwise_decisions_total{job="armwise", mode="degraded"}', values: 0+100x40 }
      - { series: 'armwise_decisions_total{job="armwise", mode="policy"}', values: 0+300x40 }
      - { series: 'armwise_decisions_total{job="armwise-well", mode="degraded"}', values: 0+1x40 }
      - { series: 'armwise_decisions_total{job="armwise-well", mode="policy"}', values: 0+300x40 }
    alert_rule_test:
      - { eval_time: 1m, alertname: ArmwiseDegraded, exp_alerts: [] }
      - eval_time: 5m
        alertname: ArmwiseDegraded
        exp_alerts:
          - exp_labels: { job: armwise, severity: critical }
            exp_annotations: { summary: "25% of decisions are made without the store." }

  - name: rewards fail while a far busier /choose is well
    interval: 15s
    input_series:
      - { series: 'armwise_requests_total{job="armwise", route="/reward", status="503"}', values: 0+1x40 }
      - { series: 'armwise_requests_total{job="armwise", route="/reward", status="200"}', values: 0+1x40 }
      - { series: 'armwise_requests_total{job="armwise", route="/choose", status="200"}', values: 0+1000x40 }
      - { series: 'armwise_requests_total{job="armwise-well", route="/reward", status="410"}', values: 0+10x40 }
    alert_rule_test:
      - eval_time: 8m
        alertname: ArmwiseServerErrors
        exp_alerts:
          - exp_labels: { job: armwise, severity: critical, route: /reward }
            exp_annotations: { summary: "50% of requests to /reward get a 5xx." }

  - name: 2% of /choose are slow
    interval: 1m
    input_series:
      - { series: 'armwise_request_duration_seconds_bucket{job="armwise", route="/choose", le="0.05"}', values: 0+980x20 }
      - { series: 'armwise_request_duration_seconds_bucket{job="armwise", route="/choose", le="0.1"}', values: 0+1000x20 }
      - { series: 'armwise_request_duration_seconds_bucket{job="armwise", route="/choose", le="+Inf"}', values: 0+1000x20 }
      - { series: 'armwise_request_duration_seconds_bucket{job="armwise-well", route="/choose", le="0.05"}', values: 0+995x20 }
      - { series: 'armwise_request_duration_seconds_bucket{job="armwise-well", route="/choose", le="0.1"}', values: 0+1000x20 }
      - { series: 'armwise_request_duration_seconds_bucket{job="armwise-well", route="/choose", le="+Inf"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: ArmwiseChooseSlow
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning }
            exp_annotations: { summary: "The slowest 1% of /choose take over 50 ms." }

  - name: the warning comes while the store is still mostly empty
    interval: 1m
    input_series:
      - { series: 'armwise_store_limit_bytes{job="armwise"}', values: 1000x100 }
      - { series: 'armwise_store_used_bytes{job="armwise"}', values: 0+10x100 }
      - { series: 'armwise_store_projected_bytes{job="armwise"}', values: 1500x100 }
      - { series: 'armwise_store_limit_bytes{job="armwise-well"}', values: 1000x100 }
      - { series: 'armwise_store_used_bytes{job="armwise-well"}', values: 800x100 }
      - { series: 'armwise_store_projected_bytes{job="armwise-well"}', values: 850x100 }
    alert_rule_test:
      - eval_time: 16m
        alertname: ArmwiseStoreWillNotFit
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning }
            exp_annotations: { summary: "Traffic × window will take 150% of the store's memory." }
      - { eval_time: 16m, alertname: ArmwiseStoreNearlyFull, exp_alerts: [] }
      - eval_time: 95m
        alertname: ArmwiseStoreNearlyFull
        exp_alerts:
          - exp_labels: { job: armwise, severity: critical }
            exp_annotations: { summary: "The store is 95% full." }

  - name: a store with no limit is never full
    interval: 1m
    input_series:
      - { series: 'armwise_store_limit_bytes{job="armwise"}', values: 0x20 }
      - { series: 'armwise_store_used_bytes{job="armwise"}', values: 500x20 }
      - { series: 'armwise_store_projected_bytes{job="armwise"}', values: 1500x20 }
    alert_rule_test:
      - { eval_time: 20m, alertname: ArmwiseStoreWillNotFit, exp_alerts: [] }
      - { eval_time: 20m, alertname: ArmwiseStoreNearlyFull, exp_alerts: [] }

  - name: lasting errors count, and a single loss of data does
    interval: 1m
    input_series:
      - { series: 'armwise_store_errors_total{job="armwise", kind="timeout"}', values: 0+5x20 }
      - { series: 'armwise_store_errors_total{job="armwise", kind="rewound"}', values: 0x9 1x10 }
      - { series: 'armwise_store_errors_total{job="armwise-well", kind="timeout"}', values: 0x5 50x14 }
    alert_rule_test:
      - eval_time: 12m
        alertname: ArmwiseStoreErrors
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning, kind: timeout }
            exp_annotations: { summary: "Calls to the store keep failing: timeout." }
      - { eval_time: 9m, alertname: ArmwiseStoreLostData, exp_alerts: [] }
      - eval_time: 10m
        alertname: ArmwiseStoreLostData
        exp_alerts:
          - exp_labels: { job: armwise, severity: critical, kind: rewound }
            exp_annotations: { summary: "The store came back rewound." }

  - name: folds fail and the learner falls behind
    interval: 1m
    input_series:
      - { series: 'armwise_fold_errors_total{job="armwise"}', values: 0+60x10 }
      - { series: 'armwise_learner_lag_seconds{job="armwise", experiment="news"}', values: 30x10 }
      - { series: 'armwise_fold_errors_total{job="armwise-well"}', values: 0 1x9 }
      - { series: 'armwise_learner_lag_seconds{job="armwise-well", experiment="news"}', values: 30 30 0x8 }
    alert_rule_test:
      - eval_time: 8m
        alertname: ArmwiseFoldFailing
        exp_alerts:
          - exp_labels: { job: armwise, severity: critical }
            exp_annotations: { summary: "Folds keep failing, so an experiment has stopped learning." }
      - eval_time: 8m
        alertname: ArmwiseLearnerBehind
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning, experiment: news }
            exp_annotations: { summary: "news learns 30s late." }

  - name: a fifth of rewards come too late
    interval: 1m
    input_series:
      - { series: 'armwise_rewards_total{job="armwise", outcome="expired"}', values: 0+20x30 }
      - { series: 'armwise_rewards_total{job="armwise", outcome="accepted"}', values: 0+80x30 }
      - { series: 'armwise_rewards_total{job="armwise-well", outcome="duplicate"}', values: 0+50x30 }
      - { series: 'armwise_rewards_total{job="armwise-well", outcome="expired"}', values: 0+1x30 }
    alert_rule_test:
      - eval_time: 20m
        alertname: ArmwiseRewardsRefused
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning, outcome: expired }
            exp_annotations: { summary: "20% of rewards are expired." }

  - name: rewards stop where they were common
    interval: 1m
    input_series:
      - { series: 'armwise_experiment_decisions_total{job="armwise", experiment="news"}', values: 0+100x200 }
      - { series: 'armwise_experiment_rewards_total{job="armwise", experiment="news"}', values: 0+2x120 240x79 }
      - { series: 'armwise_experiment_decisions_total{job="armwise-well", experiment="rare"}', values: 0+100x200 }
      - { series: 'armwise_experiment_rewards_total{job="armwise-well", experiment="rare"}', values: 0x59 3x140 }
    alert_rule_test:
      - { eval_time: 170m, alertname: ArmwiseRewardsStopped, exp_alerts: [] }
      - eval_time: 190m
        alertname: ArmwiseRewardsStopped
        exp_alerts:
          - exp_labels: { job: armwise, severity: warning, experiment: news }
            exp_annotations: { summary: "news makes decisions, but has had no reward for an hour." }
