{{/* How the wakers place wakes: "kubernetes" or "temporal". Empty if there are none. */}}
{{- define "kubetide.waker.via" -}}
{{- if (.Values.waker).enabled -}}
{{ include "kubetide.resources.whyNot" . | empty | ternary "kubernetes" "temporal" }}
{{- end -}}
{{- end }}

{{/* The wakers' rights in every namespace. They change no workload. */}}
{{- define "kubetide.rules.waker" -}}
- { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, create, patch, delete] }
- { apiGroups: [''], resources: [services], verbs: [list, watch] }
- { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch] }
- { apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch] }
- { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get] }
- { apiGroups: [''], resources: [events], verbs: [create] }
{{- include "kubetide.kinds.rules" (list . (list "list" "watch")) }}
{{- range .Values.rbac.extraKinds }}
- { apiGroups: [{{ quote .apiGroup }}], resources: [{{ quote .resource }}], verbs: [list, watch] }
{{- end }}
{{- if eq (include "kubetide.waker.via" .) "kubernetes" }}
- { apiGroups: [kubetide.dev], resources: [wakes], verbs: [get, list, create, patch] }
{{- end }}
{{- end }}

{{- define "kubetide.rules.wakerAtHome" -}}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch, create, patch, delete] }
{{- end }}

{{/* The workers remove the slices of dead wakers, but cannot write one. They extend the Wakes of busy namespaces. */}}
{{- define "kubetide.rules.besideWakers" -}}
- { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch, delete] }
{{- if eq (include "kubetide.waker.via" .) "kubernetes" }}
- { apiGroups: [kubetide.dev], resources: [wakes], verbs: [patch] }
{{- end }}
{{- end }}

{{- define "kubetide.rules.besideWakersAtHome" -}}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create] }
{{- end }}
