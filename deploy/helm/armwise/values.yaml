image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Name a Secret of your own, which has the entries admin-key, api-key and redis-url (and metrics-key, for
# the ServiceMonitor). Or leave `existing` empty and give the values, from which the chart makes one.
secret:
  existing: ""
  adminKey: ""
  apiKey: ""
  redisUrl: ""
  metricsKey: ""

# Processes in a pod. Give each a core and 256Mi.
workers: 1
resources:
  requests: { cpu: "1", memory: 256Mi }
  # No CPU limit: throttling would stall requests for tens of milliseconds.
  limits: { memory: 512Mi }

# Used only when autoscaling is off.
replicas: 2
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 60

disruptionBudget:
  enabled: true
  maxUnavailable: 1

service:
  type: ClusterIP
  port: 8000

# Both need the Prometheus Operator.
monitoring:
  serviceMonitor: false
  # For a PrometheusRule: --set-file monitoring.rules=deploy/prometheus/alerts.yml
  rules: ""
  # What your Prometheus selects the two by.
  labels: {}

# Further settings, such as ARMWISE_LOG_MEGABYTES: "64".
env: {}
# For a certificate of Redis's, for example.
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
