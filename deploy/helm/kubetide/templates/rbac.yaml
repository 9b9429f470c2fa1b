{{- $namespaces := .Values.rbac.namespaces }}
{{- range .Values.agents.namespaces }}
{{- if and $namespaces (not (has . $namespaces)) }}{{ fail (printf "agents.namespaces: %s is not in rbac.namespaces" .) }}{{ end }}
{{- end }}

{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "kubetide.serviceAccount" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "kubetide.labels" (list . "worker") | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $worker := dict "root" . "component" "worker" "account" (include "kubetide.serviceAccount" .) }}
{{- $scopes := $namespaces | default (list "") }}

{{- range $scopes }}
{{ include "kubetide.grant" (merge (dict "name" "worker" "namespace" . "rules" (include "kubetide.rules.worker" $)) $worker) }}
{{- end }}

{{- with include "kubetide.rules.cluster" . }}
{{ include "kubetide.grant" (merge (dict "name" "cluster" "rules" .) $worker) }}
{{- end }}

{{- if .Values.agents.enabled }}
{{- range .Values.agents.namespaces | default $scopes }}
{{ include "kubetide.grant" (merge (dict "name" "agents" "namespace" . "rules" (include "kubetide.rules.agents" $)) $worker) }}
{{- end }}
{{- end }}

{{- if .Values.autoscaler.enabled }}
{{- range $scopes }}
{{- $storage := and . (printf "autoscaler-%s" .) }}
{{ include "kubetide.grant" (merge (dict "name" "records" "namespace" $storage "rules" (include "kubetide.rules.records" $)) $worker) }}
{{- end }}
{{- end }}
{{- end }}
