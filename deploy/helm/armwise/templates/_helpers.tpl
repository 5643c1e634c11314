{{/* It always contains "armwise", by which the alert rules find the job. */}}
{{- define "armwise.name" -}}
{{- if contains "armwise" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name }}-armwise
{{- end -}}
{{- end }}

{{- define "armwise.selector" -}}
app.kubernetes.io/name: armwise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "armwise.metadata" -}}
name: {{ include "armwise.name" . }}
labels:
  {{- include "armwise.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "armwise.monitoringMetadata" -}}
{{ include "armwise.metadata" . }}
{{- with .Values.monitoring.labels }}
{{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "armwise.secretName" -}}
{{ .Values.secret.existing | default (include "armwise.name" .) }}
{{- end }}
