{{- with .Values.job.node }}
apiVersion: batch/v1
kind: Job
metadata:
  # A job cannot be changed, so each revision has its own.
  name: {{ printf "%s-%s-%d" (include "gpuvet.name" $) (sha256sum . | trunc 8) $.Release.Revision | quote }}
  labels: {{- include "gpuvet.labels" $ | nindent 4 }}
spec:
  backoffLimit: 0 # a second try would hide a fault that comes and goes
  activeDeadlineSeconds: 7200
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {{- include "gpuvet.labels" $ | nindent 8 }}
        app.kubernetes.io/component: job
    spec:
      {{- include "gpuvet.pod" $ | nindent 6 }}
      restartPolicy: Never
      # Unlike nodeName, this lets the pod wait until the GPUs are free.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchFields: [{key: metadata.name, operator: In, values: [{{ quote . }}]}]
      containers:
        - name: gpuvet
          image: {{ quote $.Values.image }}
          args: [run, --level, {{ $.Values.job.level }}, --format, json, --quiet, --hostname, {{ quote . }},
                 --history, /state/history.db, --expect, /etc/gpuvet/order.toml]
          resources:
            limits:
              nvidia.com/gpu: {{ $.Values.job.gpus }}
          {{- include "gpuvet.unprivileged" $ | nindent 10 }}
          volumeMounts:
            - {name: files, mountPath: /etc/gpuvet, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "gpuvet.volumes" $ | nindent 8 }}
        - {name: tmp, emptyDir: {}}
        - name: shm # NCCL needs more than a container's 64 MiB
          emptyDir: {medium: Memory, sizeLimit: 16Gi}
{{- end }}
