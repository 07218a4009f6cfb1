{{- range $role := list "api" "worker" "relay" }}
{{- $values := index $.Values $role }}
{{- if or (ne $role "relay") $values.replicas }}
{{- $labels := include "payhook.labels" (dict "root" $ "role" $role) }}
{{- $isRelay := eq $role "relay" }}
{{- $env := $.Values.env }}
{{- $secretKeys := $.Values.secretKeys }}
{{- $secretName := required "existingSecret is required" $.Values.existingSecret }}
{{- if $isRelay }}
{{- $env = dict "PAYHOOK_URL" (printf "http://%s-api:8080" $.Release.Name) "PAYHOOK_RELAY_METRICS_PORT" "8080" }}
{{- $secretKeys = list "PAYHOOK_RELAY_SOURCE_URL" "PAYHOOK_API_KEY" }}
{{- $secretName = required "relay.existingSecret is required" $values.existingSecret }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # A Service named "payhook" would define PAYHOOK_ variables.
      enableServiceLinks: false
      # Covers the longest PAYHOOK_TIMEOUT, so that each POST in flight is recorded.
      terminationGracePeriodSeconds: 90
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: {{ $role }}
          image: {{ required "image.repository is required" $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
          args: [{{ $role }}]
          ports:
            - { name: http, containerPort: 8080 }
          env:
            {{- range $name, $value := $env }}
            - { name: {{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }} }
            {{- end }}
            {{- range $secretKeys }}
            - { name: {{ . }}_FILE, value: /secrets/{{ . }} }
            {{- end }}
          {{- if $isRelay }}
          livenessProbe:
            tcpSocket: { port: http }
          {{- else }}
          # A migration runs before the port opens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            failureThreshold: 720
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          {{- end }}
          resources: {{ toJson $values.resources }}
          securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: secrets
          secret: { secretName: {{ $secretName }}, defaultMode: 0440 }
{{- end }}
{{- end }}
