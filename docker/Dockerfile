# gridpatrol on ROS's own image, for the CPU. From the top of the checkout:
#   docker build -f docker/Dockerfile -t gridpatrol .
#   docker run --rm gridpatrol demo
FROM ros:jazzy-ros-base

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
