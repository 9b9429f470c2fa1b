{{- /* Deleting any of these would delete what users have stored in it, so each outlives the release. */}}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}

{{- if and .Values.schedules.enabled .Values.schedules.installCrds }}
{{- range list "scalingschedules" "clusterscalingschedules" }}
---
{{ merge ($.Files.Get (printf "files/crds/%s.yaml" .) | fromYaml) $keep | toYaml }}
{{- end }}
{{- end }}

{{- if .Values.autoscaler.enabled }}
{{- if .Values.autoscaler.installCrds }}
---
{{ merge (.Files.Get "files/crds/bcs.yaml" | splitList "\n---" | first | fromYaml) $keep | toYaml }}
{{- end }}
{{- if .Values.autoscaler.createNamespaces }}
{{- range .Values.rbac.namespaces }}
---
{{ merge (dict "apiVersion" "v1" "kind" "Namespace" "metadata" (dict "name" (printf "autoscaler-%s" .))) $keep | toYaml }}
{{- end }}
{{- end }}
{{- end }}
