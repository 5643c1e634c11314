{{- $secret := include "armwise.secretName" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "armwise.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels:
      {{- include "armwise.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "armwise.selector" . | nindent 8 }}
      annotations:
        # New keys start new pods.
        checksum/secret: {{ toJson .Values.secret | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named armwise would otherwise set ARMWISE_PORT to tcp://...
      enableServiceLinks: false
      # The pause before SIGTERM, and then 20 s to drain.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: armwise
          image: "{{ required "Set image.repository to where you pushed the image." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - { name: http, containerPort: 8000 }
          env:
            - name: ARMWISE_WORKERS
              value: {{ .Values.workers | quote }}
            # It cannot be written, so an empty redis-url stops the pod and does not give each its own store.
            - name: ARMWISE_DATA_DIR
              value: /redis-url-is-empty
            - name: ARMWISE_REDIS_URL
              valueFrom: { secretKeyRef: { name: {{ $secret }}, key: redis-url } }
            - name: ARMWISE_ADMIN_KEY
              valueFrom: { secretKeyRef: { name: {{ $secret }}, key: admin-key } }
            {{- if .Values.monitoring.serviceMonitor }}
            - name: BACKEND_KEYS
              valueFrom: { secretKeyRef: { name: {{ $secret }}, key: api-key } }
            - name: METRICS_KEY
              valueFrom: { secretKeyRef: { name: {{ $secret }}, key: metrics-key } }
            - name: ARMWISE_API_KEY
              value: $(BACKEND_KEYS),$(METRICS_KEY)
            {{- else }}
            - name: ARMWISE_API_KEY
              valueFrom: { secretKeyRef: { name: {{ $secret }}, key: api-key } }
            {{- end }}
            {{- range $name, $value := .Values.env }}
            - name: {{ $name }}
              value: {{ $value | quote }}
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          # Neither fails while Redis is away: a restart would lose the snapshots that /choose then answers from.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "armwise.selector" . | nindent 14 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
