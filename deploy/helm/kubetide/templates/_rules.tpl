{{/* The worker's rights in each namespace that it may change. */}}
{{- define "kubetide.rules.worker" -}}
- { apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get, list, watch, patch] }
- { apiGroups: [apps], resources: [deployments/scale, statefulsets/scale, replicasets/scale], verbs: [get, patch] }
- { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, watch, patch] }
- { apiGroups: [''], resources: [pods], verbs: [list] }
- { apiGroups: [''], resources: [resourcequotas, limitranges], verbs: [list, watch] }
- { apiGroups: [''], resources: [events], verbs: [create] }
{{- include "kubetide.kinds.rules" (list . (list "get" "list" "watch" "patch")) }}
{{- range .Values.rbac.extraKinds }}
- { apiGroups: [{{ quote .apiGroup }}], resources: [{{ quote .resource }}], verbs: [get, list, watch, patch] }
- { apiGroups: [{{ quote .apiGroup }}], resources: [{{ printf "%s/scale" .resource | quote }}], verbs: [get, patch] }
{{- end }}
{{- if .Values.hpaDeletion.enabled }}
- { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [delete] }
{{- end }}
{{- if .Values.cronJobs.enabled }}
- { apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch, patch] }
{{- end }}
{{- if .Values.keda.enabled }}
- { apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, watch, patch] }
{{- end }}
{{- if .Values.schedules.enabled }}
- { apiGroups: [zalando.org], resources: [scalingschedules], verbs: [list, watch] }
- { apiGroups: [zalando.org], resources: [scalingschedules/status], verbs: [patch] }
{{- end }}
{{- if .Values.autoscaler.enabled }}
- { apiGroups: [''], resources: [pods], verbs: [watch] }
- { apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list] }
{{- if .Values.autoscaler.bcs }}
- { apiGroups: [bkbcs.tencent.com], resources: [deployments, applications, taskgroups], verbs: [get, list, watch] }
{{- end }}
{{- end }}
{{- end }}

{{/* Its rights to what is in no namespace. */}}
{{- define "kubetide.rules.cluster" -}}
{{- if or (not .Values.rbac.namespaces) .Values.rbac.readClusterScoped }}
- { apiGroups: [''], resources: [namespaces], verbs: [get, list, watch] }
- { apiGroups: [''], resources: [nodes], verbs: [list] }
- { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch] }
{{- end }}
{{- if .Values.schedules.enabled }}
- { apiGroups: [zalando.org], resources: [clusterscalingschedules], verbs: [list, watch] }
- { apiGroups: [zalando.org], resources: [clusterscalingschedules/status], verbs: [patch] }
{{- end }}
{{- if and .Values.autoscaler.enabled (not .Values.rbac.namespaces) }}
- { apiGroups: [''], resources: [namespaces], verbs: [create] }
{{- end }}
{{- end }}

{{- define "kubetide.rules.agents" -}}
- { apiGroups: [''], resources: [pods], verbs: [list, watch, delete] }
- { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch] }
{{- if ne (toString .Values.agents.records) "false" }}
- { apiGroups: [''], resources: [configmaps], verbs: [get, list, watch, create, patch] }
{{- end }}
{{- if .Values.agents.volumes }}
- { apiGroups: [''], resources: [persistentvolumeclaims], verbs: [get, list, create, delete] }
{{- end }}
{{- if .Values.agents.podTemplates }}
- { apiGroups: [''], resources: [podtemplates], verbs: [list, watch] }
- { apiGroups: [''], resources: [pods], verbs: [create] }
{{- end }}
{{- if .Values.agents.kudo }}
- { apiGroups: [kudo.dev], resources: [instances], verbs: [list, watch, patch] }
- { apiGroups: [kudo.dev], resources: [operatorversions], verbs: [list, watch] }
{{- end }}
{{- if .Values.agents.fabric }}
- { apiGroups: [''], resources: [configmaps], verbs: [create] }
- { apiGroups: [''], resources: [configmaps], resourceNames: [kubetide-fabric], verbs: [get, patch] }
{{- end }}
{{- end }}

{{/* Its rights where the autoscaler's records are stored. */}}
{{- define "kubetide.rules.records" -}}
- { apiGroups: [bkbcs.tencent.com], resources: [crds], verbs: [get, list, watch, create, patch, delete] }
- { apiGroups: [''], resources: [events], verbs: [create] }
{{- end }}

{{- define "kubetide.rules.metricsApi" -}}
- { apiGroups: [zalando.org], resources: [scalingschedules, clusterscalingschedules], verbs: [list, watch] }
- { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1beta1.custom.metrics.k8s.io, v1beta2.custom.metrics.k8s.io]
  verbs: [get, patch]
{{- end }}

{{- define "kubetide.rules.metricsApiAtHome" -}}
{{- $name := printf "%s-metrics-api" (include "kubetide.name" .) -}}
- { apiGroups: [''], resources: [services], resourceNames: [{{ $name }}], verbs: [get] }
{{- if not .Values.schedules.metricsApi.tlsSecret.name }}
- { apiGroups: [''], resources: [secrets], resourceNames: [{{ $name }}-tls], verbs: [get, list, watch, patch] }
{{- end }}
{{- end }}

{{- define "kubetide.rules.frontProxy" -}}
- { apiGroups: [''], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get, list, watch] }
{{- end }}
