{{- define "kubetide.resources.mode" -}}
{{ dig "enabled" "auto" (.Values.customResources | default dict) }}
{{- end }}

{{- define "kubetide.resources.bindingName" -}}
{{ include "kubetide.globalName" . }}:controller
{{- end }}

{{/* Why this release does not follow the resources. Empty if it does. Only one installation in a cluster may. */}}
{{- define "kubetide.resources.whyNot" -}}
{{- $mode := include "kubetide.resources.mode" . -}}
{{- if eq $mode "true" -}}
{{- else if eq $mode "false" -}}
customResources.enabled is false
{{- else if .Values.rbac.namespaces -}}
rbac.namespaces is set
{{- else if not .Values.rbac.create -}}
rbac.create is false
{{- else -}}
{{- $bindings := list -}}
{{- range (lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" "").items -}}
{{- if eq .roleRef.name "kubetide-controller" }}{{ $bindings = append $bindings .metadata.name }}{{ end -}}
{{- end -}}
{{- if and $bindings (not (has (include "kubetide.resources.bindingName" .) $bindings)) -}}
another installation does, through the ClusterRoleBinding {{ first $bindings }}
{{- end -}}
{{- end -}}
{{- end }}

{{/* "helm template" knows a cluster's version, but none of its kinds. */}}
{{- define "kubetide.resources.servesAdmissionPolicy" -}}
{{- $served := .Capabilities.APIVersions -}}
{{- $isAssumed := and (not ($served.Has "apps/v1/Deployment")) (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) -}}
{{ if or $isAssumed ($served.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") }}true{{ end }}
{{- end }}

{{/* The objects of deploy/resources as JSON: "own" are this release's to install, and "foreign" names those that someone else installed. */}}
{{- define "kubetide.resources.objects" -}}
{{- $files := list "definitions" -}}
{{- if .Values.rbac.create }}{{ $files = append $files "roles" }}{{ end -}}
{{- if include "kubetide.resources.servesAdmissionPolicy" . }}{{ $files = append $files "admission-policy" }}{{ end -}}
{{- $isAuto := eq (include "kubetide.resources.mode" .) "auto" -}}
{{- $own := list -}}
{{- $foreign := list -}}
{{- range $files -}}
{{- range $.Files.Get (printf "files/resources/%s.yaml" .) | splitList "\n---" -}}
{{- $object := fromYaml . -}}
{{- $live := and $isAuto (lookup $object.apiVersion $object.kind "" $object.metadata.name) -}}
{{- $annotations := dig "metadata" "annotations" dict ($live | default dict) -}}
{{- $isOwn := and (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $.Release.Namespace) -}}
{{- if and $live (not $isOwn) -}}
{{- $foreign = append $foreign (printf "%s/%s" $object.kind $object.metadata.name) -}}
{{- else -}}
{{- $own = append $own $object -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{ dict "own" $own "foreign" $foreign | toJson }}
{{- end }}
