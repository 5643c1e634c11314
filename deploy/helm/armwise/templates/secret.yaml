{{- if not .Values.secret.existing }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "armwise.metadata" . | nindent 2 }}
type: Opaque
data:
  {{- with .Values.secret }}
  admin-key: {{ required "Set secret.existing, or secret.adminKey." .adminKey | toString | b64enc }}
  api-key: {{ required "Set secret.existing, or secret.apiKey." .apiKey | toString | b64enc }}
  redis-url: {{ required "Set secret.existing, or secret.redisUrl." .redisUrl | b64enc }}
  {{- if $.Values.monitoring.serviceMonitor }}
  metrics-key: {{ required "The ServiceMonitor needs secret.metricsKey." .metricsKey | toString | b64enc }}
  {{- end }}
  {{- end }}
{{- end }}
