{{- $labels := include "payhook.labels" (dict "root" . "role" "api") -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-api
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
