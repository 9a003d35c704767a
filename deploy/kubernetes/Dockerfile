# From the top of the repository, after `make package`: docker build -f deploy/kubernetes/Dockerfile -t gpuvet:local build/packages
FROM python:3.12-slim
COPY gpuvet-*.whl /wheels/
# The extra is for compute.tensor and collective. The container runtime brings the driver's libraries.
RUN pip install --no-cache-dir "$(echo /wheels/gpuvet-*_"$(uname -m)".whl)[cuda]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE only mounts the driver, and leaves it to the image to find it.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 65534:65534
ENTRYPOINT ["gpuvet"]
