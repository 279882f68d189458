# gridpatrol on ROS's own image. From the top of the checkout:
#   docker build -f docker/Dockerfile -t gridpatrol .
#   docker run --rm --shm-size 1g gridpatrol demo
# For an NVIDIA GPU on x86-64, build with --target cuda, run with --gpus all, and launch with device:=cuda.
# For another distribution, add --build-arg DISTRIBUTION=kilted.
ARG DISTRIBUTION=jazzy
FROM ros:${DISTRIBUTION}-ros-base AS base

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv ros-$ROS_DISTRO-cv-bridge \
        ros-$ROS_DISTRO-nav2-msgs ros-$ROS_DISTRO-vision-msgs \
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
    'pip uninstall -y onnxruntime && pip install --no-cache-dir -c /opt/gridpatrol/environment/runtime.lock \
        "onnxruntime-gpu[cuda,cudnn]"'

FROM base AS cpu
