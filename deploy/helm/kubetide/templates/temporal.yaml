{{- /* Without its defaults, kubetide.temporal.address says what to do. */}}
{{- if and (include "kubetide.bundlesTemporal" .) .Values.temporal.bundled.image }}
{{- $name := include "kubetide.temporal.name" . }}
{{- $component := list . "temporal" }}
{{- $labels := include "kubetide.labels" $component | fromYaml }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
{{- $server := .Values.temporal.bundled }}
{{- $namespace := .Values.temporal.namespace }}
{{- $health := printf "/api/v1/namespaces/%s" (urlquery $namespace) }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  # One process owns the SQLite file.
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels: {{- include "kubetide.selector" $component | nindent 6 }}
  template:
    metadata: {{- include "kubetide.podMetadata" $component | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- include "kubetide.podSpec" $component | nindent 6 }}
      containers:
        - name: temporal
          image: {{ quote $server.image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          securityContext: {{ toJson .Values.securityContext }}
          command: [temporal]
          args:
            - server
            - start-dev
            - {{ printf "--ip=%s" $server.ip | quote }}
            - --port={{ $server.port }}
            - --ui-port={{ $server.uiPort }}
            - --db-filename=/data/temporal.db
            {{- if ne $namespace "default" }}
            - {{ printf "--namespace=%s" $namespace | quote }}
            {{- end }}
            # It would call out to its maker.
            - --dynamic-config-value=frontend.enableServerVersionCheck=false
            {{- range $server.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: HOME, value: /data }
            # Without this, the server does not start as a user whom its image does not know.
            - { name: USER, value: temporal }
          ports:
            - { name: grpc, containerPort: {{ $server.port }} }
            - { name: ui, containerPort: {{ $server.uiPort }} }
          # The server has no flag for the retention, which is a day. This sets it as soon as the server answers.
          startupProbe:
            exec:
              command:
                - temporal
                - operator
                - namespace
                - update
                - --address=localhost:{{ $server.port }}
                - {{ printf "--namespace=%s" $namespace | quote }}
                - --retention={{ mul $server.retentionDays 24 }}h
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 100
          livenessProbe:
            httpGet: { path: {{ quote $health }}, port: ui }
            timeoutSeconds: 10
            failureThreshold: 12
          readinessProbe:
            httpGet: { path: {{ quote $health }}, port: ui }
            timeoutSeconds: 10
          resources: {{ toJson $server.resources }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  # The claim outlives the release.
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $server.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ quote $server.storage.size }} }
---
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector: {{- include "kubetide.selector" $component | nindent 4 }}
  ports:
    - { name: grpc, port: {{ $server.port }}, targetPort: grpc }
    - { name: ui, port: {{ $server.uiPort }}, targetPort: ui }

{{- if $server.networkPolicy.enabled }}
---
# The kubelet's probes and "kubectl port-forward" need no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "kubetide.selector" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "kubetide.selector" (list . "worker") | nindent 14 }}
        {{- if eq (include "kubetide.waker.via" .) "temporal" }}
        - podSelector:
            matchLabels: {{- include "kubetide.selector" (list . "waker") | nindent 14 }}
        {{- end }}
      ports: [{ port: {{ $server.port }} }]
    {{- with $server.networkPolicy.from }}
    - from: {{ toJson . }}
      ports: [{ port: {{ $server.port }} }, { port: {{ $server.uiPort }} }]
    {{- end }}
{{- end }}
{{- end }}
