{{- define "kubetide.bundlesTemporal" -}}
{{ if (.Values.temporal.bundled).enabled }}true{{ end }}
{{- end }}

{{/* Short enough for a StatefulSet, whose name must leave room in its pods' labels. */}}
{{- define "kubetide.temporal.name" -}}
{{ include "kubetide.name" . | trunc 43 | trimSuffix "-" }}-temporal
{{- end }}

{{- define "kubetide.temporal.address" -}}
{{- $temporal := .Values.temporal -}}
{{- if not (include "kubetide.bundlesTemporal" .) -}}
{{ required "temporal.address is required: HOST:PORT of Temporal's frontend. Or set temporal.bundled.enabled=true" $temporal.address }}
{{- else if not $temporal.bundled.image -}}
{{ fail "temporal.bundled lacks its defaults: upgrade with --reset-then-reuse-values in place of --reuse-values" }}
{{- else if or $temporal.address (include "kubetide.temporal.usesTls" .) -}}
{{ fail "temporal.bundled.enabled cannot go with temporal.address, temporal.tls or temporal.apiKeySecret" }}
{{- else -}}
{{ include "kubetide.temporal.name" . }}.{{ .Release.Namespace }}.svc:{{ $temporal.bundled.port }}
{{- end -}}
{{- end }}

{{- define "kubetide.temporal.usesTls" -}}
{{- $tls := .Values.temporal.tls -}}
{{ if or $tls.enabled $tls.serverName $tls.caSecret.name $tls.clientCertSecret.name .Values.temporal.apiKeySecret.name }}true{{ end }}
{{- end }}

{{/* The bundled server has no authentication, so reaching it must not be enough to change a size. */}}
{{- define "kubetide.temporal.impliesOnlyResources" -}}
{{- if and (include "kubetide.bundlesTemporal" .) (not (hasKey .Values.settings "onlyResources")) -}}
{{- $advice := "With temporal.bundled the workers change only what resources ask for. Set settings.onlyResources=false to trust whoever reaches Temporal" -}}
{{- with include "kubetide.resources.whyNot" . -}}
{{ fail (printf "this release would not follow the resources, since %s. %s" . $advice) }}
{{- end -}}
{{- range list "agents" "autoscaler" "hpaDeletion" -}}
{{- if (get $.Values .).enabled }}{{ fail (printf "%s.enabled would have no effect. %s" . $advice) }}{{ end -}}
{{- end -}}
true
{{- end -}}
{{- end }}
