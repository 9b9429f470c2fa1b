{{- if include "kubetide.servesMetricsApi" . }}
{{- $name := printf "%s-metrics-api" (include "kubetide.name" .) }}
{{- $component := list . "metrics-api" }}
{{- $labels := include "kubetide.labels" $component | fromYaml }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
{{- $api := .Values.schedules.metricsApi }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ $api.replicas }}
  strategy:
    {{- if $api.hostNetwork }}
    # A node has the port only once, so a new pod may have to wait for an old one's place.
    rollingUpdate: { maxUnavailable: 1, maxSurge: 1 }
    {{- else }}
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- end }}
  selector:
    matchLabels: {{- include "kubetide.selector" $component | nindent 6 }}
  template:
    metadata: {{- include "kubetide.podMetadata" $component | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- if $api.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "kubetide.podSpec" $component | nindent 6 }}
      containers:
        - name: metrics-api
          {{- include "kubetide.container" . | nindent 10 }}
          args:
            - schedules
            - serve
            - --service={{ .Release.Namespace }}/{{ $name }}
            - --service-port={{ $api.servicePort }}
            - --port={{ $api.port }}
            {{- if $api.tlsSecret.name }}
            - --tls-cert-file=/etc/kubetide/tls/tls.crt
            - --tls-key-file=/etc/kubetide/tls/tls.key
            - --tls-ca-file=/etc/kubetide/tls/ca.crt
            {{- end }}
            {{- range $api.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - { name: https, containerPort: {{ $api.port }} }
          startupProbe:
            httpGet: { path: /livez, port: https, scheme: HTTPS }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: https, scheme: HTTPS }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $api.resources }}
          {{- with $api.tlsSecret.name }}
          volumeMounts:
            - { name: tls, mountPath: /etc/kubetide/tls, readOnly: true }
      volumes:
        - { name: tls, secret: { secretName: {{ quote . }} } }
          {{- end }}
{{ include "kubetide.disruptionBudget" (append $component $name) }}
---
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector: {{- include "kubetide.selector" $component | nindent 4 }}
  ports:
    - { name: https, port: {{ $api.servicePort }}, targetPort: https }

{{- if not $api.tlsSecret.name }}
---
# The server fills this in, and so needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata: {{- merge (dict "name" (printf "%s-tls" $name) "labels" (dict "kubetide.dev/issue-certificate" "true")) $metadata | toYaml | nindent 2 }}
{{- end }}

{{- range $version, $priority := dict "v1beta1" 100 "v1beta2" 200 }}
---
# The server adds caBundle. These go with the release, since one that leads nowhere blocks the deletion of namespaces.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ $version }}.custom.metrics.k8s.io
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  group: custom.metrics.k8s.io
  version: {{ $version }}
  groupPriorityMinimum: 100
  versionPriority: {{ $priority }}
  service: { namespace: {{ quote $.Release.Namespace }}, name: {{ $name }}, port: {{ $api.servicePort }} }
{{- end }}

{{- if .Values.rbac.create }}
{{- $server := dict "root" . "component" "metrics-api" "account" $name }}
{{ include "kubetide.grant" (merge (dict "name" "metrics-api" "rules" (include "kubetide.rules.metricsApi" .)) $server) }}
{{ include "kubetide.grant" (merge (dict "name" "metrics-api" "namespace" .Release.Namespace "rules" (include "kubetide.rules.metricsApiAtHome" .)) $server) }}
{{ include "kubetide.grant" (merge (dict "name" "front-proxy" "namespace" "kube-system" "rules" (include "kubetide.rules.frontProxy" .)) $server) }}
{{- end }}
{{- end }}
