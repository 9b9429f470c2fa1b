{{/* The worker's variables that have a plain value, as a map. */}}
{{- define "kubetide.worker.env" -}}
{{- $temporal := .Values.temporal -}}
{{- $tls := $temporal.tls -}}
TEMPORAL_ADDRESS: {{ include "kubetide.temporal.address" . | quote }}
TEMPORAL_NAMESPACE: {{ quote $temporal.namespace }}
{{- if include "kubetide.temporal.usesTls" . }}
TEMPORAL_TLS: 'true'
{{- end }}
{{- with $tls.serverName }}
TEMPORAL_TLS_SERVER_NAME: {{ quote . }}
{{- end }}
{{- if $tls.caSecret.name }}
TEMPORAL_TLS_SERVER_CA_CERT_PATH: /etc/kubetide/temporal-ca/{{ $tls.caSecret.key }}
{{- end }}
{{- if $tls.clientCertSecret.name }}
TEMPORAL_TLS_CLIENT_CERT_PATH: /etc/kubetide/temporal-client/tls.crt
TEMPORAL_TLS_CLIENT_KEY_PATH: /etc/kubetide/temporal-client/tls.key
{{- end }}
{{- if .Values.kubeconfig.secret.name }}
KUBECONFIG: {{ if .Values.kubeconfig.inCluster }}/etc/kubetide/in-cluster/config:{{ end }}/etc/kubetide/kubeconfig/{{ .Values.kubeconfig.secret.key }}
{{- end }}
{{- with (.Values.notifications).keySecret }}{{ if .name }}
KUBETIDE_NOTIFY_KEY_FILE: /etc/kubetide/notify-key/{{ .key }}
{{- end }}{{ end }}
{{- with (.Values.notifications).channelsSecret }}{{ if .name }}
KUBETIDE_NOTIFY_CHANNELS: /etc/kubetide/notify-channels/{{ .key }}
{{- end }}{{ end }}
{{- with .Values.rbac.namespaces }}
{{- if $.Values.settings.allowedNamespaces }}{{ fail "settings.allowedNamespaces cannot go with rbac.namespaces, which sets it" }}{{ end }}
KUBETIDE_ALLOWED_NAMESPACES: {{ join "," . | quote }}
{{- end }}
{{- if include "kubetide.temporal.impliesOnlyResources" . }}
KUBETIDE_ONLY_RESOURCES: 'true'
{{- end }}
{{- if include "kubetide.kinds.file" . }}
KUBETIDE_KINDS: /etc/kubetide/kinds/kinds.yaml
{{- end }}
{{- /* Nothing would wake the workers if a selector put them to sleep. */}}
{{- $system := append (.Values.settings.systemNamespaces | default list) .Release.Namespace }}
{{- range $key, $value := merge (dict "systemNamespaces" $system) .Values.settings (dict "agentNamespaces" .Values.agents.namespaces) }}
{{- $text := kindIs "slice" $value | ternary (join "," $value) (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- if $text }}
KUBETIDE_{{ regexReplaceAll "[A-Z]" $key "_${0}" | upper }}: {{ quote $text }}
{{- end }}
{{- end }}
{{- end }}

{{/* The volumes under /etc/kubetide, as a map from each one's name to its source. */}}
{{- define "kubetide.worker.files" -}}
{{- $tls := .Values.temporal.tls -}}
{{- with $tls.caSecret }}{{ if .name }}
temporal-ca:
  secret: { secretName: {{ quote .name }}, items: [{ key: {{ quote .key }}, path: {{ quote .key }} }] }
{{- end }}{{ end }}
{{- if include "kubetide.kinds.file" . }}
kinds:
  configMap: { name: {{ include "kubetide.name" . }}-kinds }
{{- end }}
{{- range $volume, $secret := dict "notify-key" (.Values.notifications).keySecret "notify-channels" (.Values.notifications).channelsSecret }}
{{- if ($secret).name }}
{{ $volume }}:
  secret: { secretName: {{ quote $secret.name }}, items: [{ key: {{ quote $secret.key }}, path: {{ quote $secret.key }} }] }
{{- end }}
{{- end }}
{{- with $tls.clientCertSecret.name }}
temporal-client:
  secret: { secretName: {{ quote . }} }
{{- end }}
{{- with .Values.kubeconfig.secret.name }}
kubeconfig:
  secret: { secretName: {{ quote . }} }
{{- if $.Values.kubeconfig.inCluster }}
in-cluster:
  configMap: { name: {{ include "kubetide.name" $ }}-in-cluster }
{{- end }}
{{- end }}
{{- end }}
