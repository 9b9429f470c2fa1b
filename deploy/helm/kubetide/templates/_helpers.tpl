{{- define "kubetide.name" -}}
{{- $name := contains "kubetide" .Release.Name | ternary .Release.Name (printf "%s-kubetide" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* For what lives outside the release's namespace, where two releases of one name would collide. */}}
{{- define "kubetide.globalName" -}}
{{ .Release.Namespace }}:{{ include "kubetide.name" . }}
{{- end }}

{{- define "kubetide.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "kubetide.name" .) }}
{{- end }}

{{- define "kubetide.servesMetricsApi" -}}
{{ if and .Values.schedules.enabled .Values.schedules.metricsApi.enabled }}true{{ end }}
{{- end }}

{{/* This and the next three take (list ROOT COMPONENT). */}}
{{- define "kubetide.selector" -}}
app.kubernetes.io/name: kubetide
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "kubetide.labels" -}}
{{ include "kubetide.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "kubetide.podMetadata" -}}
{{- $values := (first .).Values -}}
labels: {{- merge (include "kubetide.labels" . | fromYaml) $values.podLabels | toYaml | nindent 2 }}
annotations: {{ toJson $values.podAnnotations }}
{{- end }}

{{- define "kubetide.podSpec" -}}
{{- $values := (first .).Values -}}
# A Service named temporal or kubetide would otherwise set variables that look like settings.
enableServiceLinks: false
securityContext: {{ toJson $values.podSecurityContext }}
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
priorityClassName: {{ quote $values.priorityClassName }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
affinity: {{ toJson $values.affinity }}
topologySpreadConstraints:
  {{- range $values.spreadOver }}
  - topologyKey: {{ quote . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "kubetide.selector" $ | nindent 8 }}
  {{- end }}
{{- end }}

{{- define "kubetide.container" -}}
{{- $image := .Values.image -}}
{{- $repository := required "image.repository is required: where you pushed the image" $image.repository -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%v" $repository ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext: {{ toJson .Values.securityContext }}
{{- end }}

{{/* Takes (list ROOT COMPONENT NAME). */}}
{{- define "kubetide.disruptionBudget" -}}
{{- $root := first . -}}
{{- if $root.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ last . }}
  namespace: {{ quote $root.Release.Namespace }}
  labels: {{- include "kubetide.labels" (initial .) | nindent 4 }}
spec:
  maxUnavailable: {{ $root.Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "kubetide.selector" (initial .) | nindent 6 }}
{{- end }}
{{- end }}

{{/* A role and its binding: a Role in .namespace, or a ClusterRole if that is empty. Takes root, component, account, name and rules. */}}
{{- define "kubetide.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $name := printf "%s:%s" (include "kubetide.globalName" .root) .name -}}
{{- $metadata := dict "name" $name "labels" (include "kubetide.labels" (list .root .component) | fromYaml) -}}
{{- if .namespace }}{{ $_ := set $metadata "namespace" .namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- trim .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ quote .account }}, namespace: {{ quote .root.Release.Namespace }} }
{{- end }}
