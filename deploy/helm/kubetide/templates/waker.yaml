{{- $via := include "kubetide.waker.via" . }}
{{- if $via }}
{{- if .Values.rbac.namespaces }}{{ fail "waker.enabled cannot go with rbac.namespaces, since the wakers follow the whole cluster" }}{{ end }}
{{- if not .Values.waker.replicas }}{{ fail "waker.enabled needs the chart's new defaults: upgrade with --reset-then-reuse-values" }}{{ end }}
{{- $name := printf "%s-waker" (include "kubetide.name" .) }}
{{- $component := list . "waker" }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" (include "kubetide.labels" $component | fromYaml) }}
{{- $home := .Values.settings.wakerNamespace | default .Release.Namespace }}
{{- $usesTemporal := eq $via "temporal" }}
{{- $workerFiles := include "kubetide.worker.files" . | fromYaml }}
{{- $files := merge (pick $workerFiles "kinds") ($usesTemporal | ternary (pick $workerFiles "temporal-ca" "temporal-client") dict) }}
{{- $pod := include "kubetide.podMetadata" $component | fromYaml }}
{{- with include "kubetide.kinds.file" . }}{{ $pod = merge $pod (dict "annotations" (dict "kubetide.dev/kinds" (sha256sum .))) }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ .Values.waker.replicas }}
  # A new waker needs a moment to join the slices, before an old one leaves them.
  minReadySeconds: 15
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "kubetide.selector" $component | nindent 6 }}
  template:
    metadata: {{- toYaml $pod | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "kubetide.podSpec" $component | nindent 6 }}
      containers:
        - name: waker
          {{- include "kubetide.container" . | nindent 10 }}
          args:
            - waker
            - --address=$(POD_IPS)
            - --waker-namespace={{ $home }}
            - --via={{ $via }}
            - --http-port=9464
            {{- if hasKey $files "kinds" }}
            - --kinds=/etc/kubetide/kinds/kinds.yaml
            {{- end }}
            {{- range .Values.waker.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: POD_IPS, valueFrom: { fieldRef: { fieldPath: status.podIPs } } }
            {{- if $usesTemporal }}
            {{- range $variable, $value := include "kubetide.worker.env" . | fromYaml }}
            {{- if or (hasPrefix "TEMPORAL_" $variable) (eq $variable "KUBETIDE_TASK_QUEUE") }}
            - { name: {{ $variable }}, value: {{ quote $value }} }
            {{- end }}
            {{- end }}
            {{- if .Values.temporal.apiKeySecret.name }}
            - { name: TEMPORAL_API_KEY, valueFrom: { secretKeyRef: {{ toJson .Values.temporal.apiKeySecret }} } }
            {{- end }}
            {{- end }}
            {{- range .Values.waker.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: http, containerPort: 9464 }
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
          resources: {{ toJson .Values.waker.resources }}
          volumeMounts:
            {{- range $volume, $_ := $files }}
            - { name: {{ $volume }}, mountPath: /etc/kubetide/{{ $volume }}, readOnly: true }
            {{- end }}
            {{- range .Values.waker.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- range $volume, $source := $files }}
        - {{ set $source "name" $volume | toJson }}
        {{- end }}
        {{- range .Values.waker.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{ include "kubetide.disruptionBudget" (append $component $name) }}

{{- if .Values.rbac.create }}
{{- $waker := dict "root" . "component" "waker" "account" $name }}
{{ include "kubetide.grant" (merge (dict "name" "waker" "rules" (include "kubetide.rules.waker" .)) $waker) }}
{{ include "kubetide.grant" (merge (dict "name" "waker" "namespace" $home "rules" (include "kubetide.rules.wakerAtHome" .)) $waker) }}
{{- $worker := dict "root" . "component" "worker" "account" (include "kubetide.serviceAccount" .) }}
{{ include "kubetide.grant" (merge (dict "name" "beside-wakers" "rules" (include "kubetide.rules.besideWakers" .)) $worker) }}
{{ include "kubetide.grant" (merge (dict "name" "beside-wakers" "namespace" $home "rules" (include "kubetide.rules.besideWakersAtHome" .)) $worker) }}
{{- end }}
{{- end }}
