{{/* The entries among the value "kinds", as the file for --kinds. Empty if there is none. */}}
{{- define "kubetide.kinds.file" -}}
{{- range .Values.kinds }}
{{- if kindIs "map" . }}
{{- if $.Values.settings.kinds }}{{ fail "settings.kinds cannot go with entries in kinds, which set it" }}{{ end }}
{{ toYaml (list .) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A rule with these verbs for each kind that the value "kinds" names or describes. Takes the root and the verbs. */}}
{{- define "kubetide.kinds.rules" -}}
{{- $root := first . }}
{{- $verbs := last . }}
{{- $builtIn := $root.Files.Get "files/built-in-kinds.yaml" | fromYaml }}
{{- $names := list }}
{{- range $root.Values.kinds }}
{{- if kindIs "map" . }}{{ $names = append $names (lower .kind) }}
{{- else if eq . "*" }}{{ $names = concat $names $builtIn.runPods }}
{{- else if has . (concat $builtIn.runPods $builtIn.others) }}{{ $names = append $names . }}
{{- else }}{{ fail (printf "kinds: %s is not a built-in kind. Write it as PLURAL.GROUP, or give its entry" .) }}
{{- end }}
{{- end }}
{{- range uniq $names }}
{{- $plural := first (splitList "." .) }}
{{- $group := splitList "." . | rest | join "." }}
- { apiGroups: [{{ quote $group }}], resources: [{{ quote $plural }}], verbs: {{ toJson $verbs }} }
{{- if has "patch" $verbs }}
- { apiGroups: [{{ quote $group }}], resources: [{{ printf "%s/scale" $plural | quote }}], verbs: [get, patch] }
{{- end }}
{{- end }}
{{- end }}
