# For GKE, which has no runtime class for GPUs, and its own labels: helm install -f gke-values.yaml
runtimeClassName: ""
driverFolder: /home/kubernetes/bin/nvidia
nodeSelector:
  nvidia.com/gpu.present: null
  cloud.google.com/gke-gpu: "true"
