{{/* Takes the root context and a role. */}}
{{- define "payhook.labels" -}}
app.kubernetes.io/name: payhook
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .role }}
{{- end }}
