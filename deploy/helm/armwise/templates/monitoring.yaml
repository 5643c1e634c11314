{{- if .Values.monitoring.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "armwise.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "armwise.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: {{ include "armwise.secretName" . }}, key: metrics-key }
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "armwise.monitoringMetadata" . | nindent 2 }}
spec:
  {{- .Values.monitoring.rules | nindent 2 }}
{{- end }}
