groups:
  - name: gpuvet
    rules:
      - alert: GpuvetFailure
        expr: gpuvet_findings{severity="fail"} > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.host }}{{ with $labels.gpu }} GPU {{ . }}{{ end }} fails with {{ $labels.code }}'

      - alert: GpuvetWarning
        expr: gpuvet_findings{severity="warn"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.host }}{{ with $labels.gpu }} GPU {{ . }}{{ end }} warns of {{ $labels.code }}'

      - alert: GpuvetIncomplete
        expr: gpuvet_verdict{verdict="incomplete"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'gpuvet cannot test {{ $labels.host }}'

      # A GPU that is gone after a reboot leaves no finding behind.
      - alert: GpuvetFewerGpus
        expr: gpuvet_gpus < max_over_time(gpuvet_gpus[1d])
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.host }} is down to {{ $value }} GPUs'

      # node_exporter serves the last file for ever, so a dead timer would look healthy. On a full disk the file is gone.
      - alert: GpuvetStale
        expr: time() - max_over_time(gpuvet_run_timestamp_seconds{level="passive"}[1d]) > 1800
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'gpuvet has not run on {{ $labels.host }} for half an hour'
