# docs/monitoring.md says what to do about each. A deployment is one (namespace, job), and its job's name
# contains "armwise". Figures from the store are reported by every replica, hence `max` and not `sum`.
groups:
  - name: armwise-serving
    rules:
      - alert: ArmwiseDown
        expr: max by (namespace, job) (up{job=~".*armwise.*"}) == 0 or absent(up{job=~".*armwise.*"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica can be scraped.

      - alert: ArmwiseReplicaDown
        expr: up{job=~".*armwise.*"} == 0 and on (namespace, job) up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: ArmwiseDegraded
        expr: |
          sum by (namespace, job) (rate(armwise_decisions_total{mode="degraded"}[1m]))
            / sum by (namespace, job) (rate(armwise_decisions_total[1m])) > 0.01
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of decisions are made without the store."

      - alert: ArmwiseServerErrors
        expr: |
          sum by (namespace, job, route) (rate(armwise_requests_total{status=~"5.."}[1m]))
            / sum by (namespace, job, route) (rate(armwise_requests_total[1m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.route }} get a 5xx."

      - alert: ArmwiseChooseSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, job, le) (
            rate(armwise_request_duration_seconds_bucket{route="/choose"}[5m]))) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The slowest 1% of /choose take over 50 ms.

  - name: armwise-store
    rules:
      - alert: ArmwiseStoreWillNotFit
        expr: |
          max by (namespace, job) (armwise_store_projected_bytes / (armwise_store_limit_bytes > 0)) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Traffic × window will take {{ $value | humanizePercentage }} of the store's memory."

      - alert: ArmwiseStoreNearlyFull
        expr: max by (namespace, job) (armwise_store_used_bytes / (armwise_store_limit_bytes > 0)) > 0.9
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The store is {{ $value | humanizePercentage }} full."

      - alert: ArmwiseStoreErrors
        expr: |
          sum by (namespace, job, kind) (rate(armwise_store_errors_total{kind!~"rewound|emptied"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Calls to the store keep failing: {{ $labels.kind }}."

      - alert: ArmwiseStoreLostData
        expr: |
          sum by (namespace, job, kind) (increase(armwise_store_errors_total{kind=~"rewound|emptied"}[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: "The store came back {{ $labels.kind }}."

  - name: armwise-learning
    rules:
      - alert: ArmwiseLearnerBehind
        expr: max by (namespace, job, experiment) (armwise_learner_lag_seconds) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.experiment }} learns {{ $value | humanizeDuration }} late."

      - alert: ArmwiseFoldFailing
        expr: sum by (namespace, job) (rate(armwise_fold_errors_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Folds keep failing, so an experiment has stopped learning.

      - alert: ArmwiseRewardsRefused
        expr: |
          sum by (namespace, job, outcome) (
            rate(armwise_rewards_total{outcome=~"unknown|conflict|expired|invalid"}[10m]))
            / on (namespace, job) group_left sum by (namespace, job) (rate(armwise_rewards_total[10m])) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of rewards are {{ $labels.outcome }}."

      # At the last day's rewards per decision, this hour's decisions should have brought 20 or more.
      - alert: ArmwiseRewardsStopped
        expr: |
          max by (namespace, job, experiment) (increase(armwise_experiment_rewards_total[1h])) == 0
          and
          max by (namespace, job, experiment) (
            increase(armwise_experiment_decisions_total[1h])
              * increase(armwise_experiment_rewards_total[1d])
              / increase(armwise_experiment_decisions_total[1d])) >= 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.experiment }} makes decisions, but has had no reward for an hour."
