{{- $name := include "kubetide.name" . }}
{{- $component := list . "worker" }}
{{- $files := include "kubetide.worker.files" . | fromYaml }}
{{- $kinds := include "kubetide.kinds.file" . }}
{{- $pod := include "kubetide.podMetadata" $component | fromYaml }}
{{- /* A worker reads the entries at its start, so a change must restart it. */}}
{{- if $kinds }}{{ $pod = merge $pod (dict "annotations" (dict "kubetide.dev/kinds" (sha256sum $kinds))) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetide.labels" $component | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "kubetide.selector" $component | nindent 6 }}
  template:
    metadata: {{- toYaml $pod | nindent 6 }}
    spec:
      serviceAccountName: {{ include "kubetide.serviceAccount" . }}
      {{- include "kubetide.podSpec" $component | nindent 6 }}
      containers:
        - name: worker
          {{- include "kubetide.container" . | nindent 10 }}
          args: [worker]
          env:
            {{- range $variable, $value := include "kubetide.worker.env" . | fromYaml }}
            - { name: {{ $variable }}, value: {{ quote $value }} }
            {{- end }}
            {{- if .Values.temporal.apiKeySecret.name }}
            - { name: TEMPORAL_API_KEY, valueFrom: { secretKeyRef: {{ toJson .Values.temporal.apiKeySecret }} } }
            {{- end }}
            {{- if ((.Values.notifications).urlSecret).name }}
            - { name: KUBETIDE_NOTIFY_URL, valueFrom: { secretKeyRef: {{ toJson .Values.notifications.urlSecret }} } }
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: http, containerPort: {{ .Values.settings.httpPort }} }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            {{- range $volume, $_ := $files }}
            - { name: {{ $volume }}, mountPath: /etc/kubetide/{{ $volume }}, readOnly: true }
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- range $volume, $source := $files }}
        - {{ set $source "name" $volume | toJson }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{ include "kubetide.disruptionBudget" (append $component $name) }}

{{- if $kinds }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-kinds
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetide.labels" $component | nindent 4 }}
data:
  kinds.yaml: {{ toJson $kinds }}
{{- end }}

{{- if hasKey $files "in-cluster" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-in-cluster
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetide.labels" $component | nindent 4 }}
data:
  config: |
    apiVersion: v1
    kind: Config
    current-context: in-cluster
    contexts:
      - { name: in-cluster, context: { cluster: in-cluster, user: in-cluster } }
    clusters:
      - name: in-cluster
        cluster:
          server: https://kubernetes.default.svc
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - { name: in-cluster, user: { tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token } }
{{- end }}
