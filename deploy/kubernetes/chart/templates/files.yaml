apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpuvet.name" . | quote }}
  labels: {{- include "gpuvet.labels" . | nindent 4 }}
data:
  {{- (.Files.Glob "files/*.sh").AsConfig | nindent 2 }}
  order.toml: |
    format = 1
    {{- .Values.order | nindent 4 }}
    {{- range list "shared_memory" "locked_memory" "open_files" }}
    [[waive]]
    code = "limit.{{ . }}"
    reason = "This is a limit of gpuvet's own pod, and not of the node"
    {{- end }}
  plugin.json: |
    {
      "plugin": "custom",
      "source": "gpuvet",
      "pluginConfig": {
        "invoke_interval": "30s",
        "timeout": "5s",
        "max_output_length": 80,
        "concurrency": 1,
        "enable_message_change_based_condition_update": true
      },
      "conditions": [{"type": "GpuUnhealthy", "reason": "GpuvetPasses", "message": "gpuvet finds no fault"}],
      "rules": [{
        "type": "permanent",
        "condition": "GpuUnhealthy",
        "reason": "GpuvetFails",
        "path": "/etc/gpuvet/plugin.sh",
        "args": ["/state/verdict", "{{ add (div .Values.intervalSeconds 20) 5 }}"],
        "timeout": "5s"
      }]
    }
