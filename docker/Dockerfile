# gridpatrol on ROS's own image. From the top of the checkout:
#   docker build -f docker/Dockerfile -t gridpatrol .
#   docker run --rm --shm-size 1g gridpatrol demo
# For an NVIDIA GPU on x86-64, build with --target cuda, run with --gpus all, and launch with device:=cuda.
FROM ros:jazzy-ros-base AS base

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv ros-jazzy-cv-bridge ros-jazzy-nav2-msgs \
        ros-jazzy-vision-msgs \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o ubuntu -g ubuntu /opt/gridpatrol

USER ubuntu
COPY --chown=ubuntu:ubuntu . /opt/gridpatrol
RUN /ros_entrypoint.sh /opt/gridpatrol/run true

WORKDIR /home/ubuntu
ENTRYPOINT ["/ros_entrypoint.sh", "/opt/gridpatrol/run"]
CMD ["demo"]

FROM base AS cuda
# The extras bring CUDA and cuDNN from PyPI, under NVIDIA's terms. The driver comes from the host.
RUN /ros_entrypoint.sh /opt/gridpatrol/run sh -c \
    'pip uninstall -y onnxruntime && pip install --no-cache-dir "onnxruntime-gpu[cuda,cudnn]>=1.21" "numpy<2"'

FROM base AS cpu
