{{- define "gpuvet.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "gpuvet.labels" -}}
app.kubernetes.io/name: gpuvet
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* It is root only because the kubelet makes the host's folders for root. */}}
{{- define "gpuvet.unprivileged" -}}
securityContext:
  runAsUser: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "gpuvet.pod" -}}
automountServiceAccountToken: false
{{- with .Values.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "gpuvet.volumes" -}}
- name: state
  hostPath: {path: {{ quote .Values.stateFolder }}, type: DirectoryOrCreate}
- name: files
  configMap: {name: {{ include "gpuvet.name" . | quote }}, defaultMode: 0555}
{{- end }}
