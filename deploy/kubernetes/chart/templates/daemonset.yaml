apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gpuvet.name" . | quote }}
  labels: {{- include "gpuvet.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gpuvet.labels" . | nindent 6 }}
      app.kubernetes.io/component: watch
  template:
    metadata:
      labels: {{- include "gpuvet.labels" . | nindent 8 }}
        app.kubernetes.io/component: watch
      annotations:
        checksum/files: {{ include (print .Template.BasePath "/files.yaml") . | sha256sum }}
        {{- if .Values.metrics.exporterImage }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ quote .Values.metrics.port }}
        {{- end }}
    spec:
      {{- include "gpuvet.pod" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      {{- if .Values.problemDetector.image }}
      serviceAccountName: {{ include "gpuvet.name" . | quote }}
      {{- end }}
      containers:
        {{- if .Values.kernelLog }}
        - name: kernel-log
          image: {{ quote .Values.image }}
          command: [/etc/gpuvet/copy-log.sh]
          env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]
          resources: {requests: {cpu: 1m, memory: 8Mi}}
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: files, mountPath: /etc/gpuvet, readOnly: true}
            - {name: shared, mountPath: /shared}
        {{- end }}
        - name: gpuvet
          image: {{ quote .Values.image }}
          command: [/etc/gpuvet/watch.sh, --expect, /etc/gpuvet/order.toml]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: INTERVAL_SECONDS, value: {{ quote .Values.intervalSeconds }}}
            # It sees every GPU through NVML, and takes none from the scheduler.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          resources: {requests: {cpu: 10m, memory: 128Mi}}
          {{- if .Values.driverFolder }}
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          {{- else }}
          {{- include "gpuvet.unprivileged" . | nindent 10 }}
          {{- end }}
          volumeMounts:
            {{- if .Values.driverFolder }}
            - {name: driver, mountPath: /usr/local/nvidia, readOnly: true}
            {{- end }}
            - {name: files, mountPath: /etc/gpuvet, readOnly: true}
            - {name: shared, mountPath: /shared}
            - {name: state, mountPath: /state}
            - {name: metrics, mountPath: /metrics}
        {{- with .Values.metrics.exporterImage }}
        - name: exporter
          image: {{ quote . }}
          args:
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/metrics
            - --web.disable-exporter-metrics
            - --web.listen-address=:{{ $.Values.metrics.port }}
          ports: [{name: metrics, containerPort: {{ $.Values.metrics.port }}}]
          {{- include "gpuvet.unprivileged" $ | nindent 10 }}
          volumeMounts:
            - {name: metrics, mountPath: /metrics, readOnly: true}
        {{- end }}
        {{- with .Values.problemDetector.image }}
        - name: problem-detector
          image: {{ quote . }}
          command: [/node-problem-detector, --config.custom-plugin-monitor=/etc/gpuvet/plugin.json, --port=0, --prometheus-port=0]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          {{- include "gpuvet.unprivileged" $ | nindent 10 }}
          volumeMounts:
            - {name: files, mountPath: /etc/gpuvet, readOnly: true}
            - {name: state, mountPath: /state, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        {{- end }}
      volumes:
        {{- include "gpuvet.volumes" . | nindent 8 }}
        - {name: shared, emptyDir: {}}
        {{- with .Values.driverFolder }}
        - {name: driver, hostPath: {path: {{ quote . }}, type: Directory}}
        {{- end }}
        - name: metrics
          {{- with .Values.metrics.textfileFolder }}
          hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if .Values.problemDetector.image }}
        - name: token # for the problem detector alone
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
        {{- end }}
