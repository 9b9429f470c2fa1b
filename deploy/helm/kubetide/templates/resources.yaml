{{- if not (include "kubetide.resources.whyNot" .) }}
{{- $labels := include "kubetide.labels" (list . "resources") | fromYaml }}

{{- range (include "kubetide.resources.objects" . | fromJson).own }}
{{- $metadata := dict "labels" (deepCopy $labels) }}
{{- /* Deleting a definition would delete every policy, so it outlives the release. */}}
{{- if eq .kind "CustomResourceDefinition" }}{{ $_ := set $metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}{{ end }}
---
{{ merge . (dict "metadata" $metadata) | toYaml }}
{{- end }}

{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "kubetide.resources.bindingName" . | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubetide-controller }
subjects:
  - { kind: ServiceAccount, name: {{ include "kubetide.serviceAccount" . | quote }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
{{- end }}
