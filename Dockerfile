# For linux/amd64 and linux/arm64. docs/deployment.md describes how to build and run it, also as a BlueOS extension.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# package.xml is copied alone, so that a change to the code does not repeat this layer.
COPY package.xml /tmp/package/
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rosdep update --rosdistro "${ROS_DISTRO}" \
    && rosdep install --from-paths /tmp/package --ignore-src --dependency-types exec --default-yes \
    && rm -rf /var/lib/apt/lists/* /tmp/package

# The wheel contains the ament index entry, the launch file and the executables, so the environment is an ament prefix.
# NumPy is pinned because the distro's compiled modules were built for that version.
ENV UW_DEBRIS_PREFIX=/opt/uw_debris
RUN --mount=type=bind,target=/tmp/source,readwrite \
    python3 -m venv --system-site-packages "${UW_DEBRIS_PREFIX}" \
    && "${UW_DEBRIS_PREFIX}/bin/pip" install --no-cache-dir "/tmp/source[onnxruntime]" \
        "numpy==$(python3 -c 'import numpy; print(numpy.__version__)')"

COPY --chmod=755 deploy/uw-debris-env /usr/local/bin/

# Surveys, logs and compiled networks are written under the home directory.
ENV HOME=/data
VOLUME /data
WORKDIR /data

# `ros2 launch` shuts its nodes down in order only on SIGINT.
STOPSIGNAL SIGINT
ENTRYPOINT ["uw-debris-env"]
CMD ["ros2", "launch", "uw_debris_perception", "detect.launch.py"]

# BlueOS passes `permissions` to Docker's container creation API. DDS needs the host's network and shared memory.
LABEL version="0.1.0" \
    type="other" \
    tags='["computer-vision", "ros2", "survey"]' \
    authors='[{"name": "uw_debris_perception maintainers", "email": "maintainers@example.invalid"}]' \
    company='{"about": "Underwater litter detection for ROS 2", "name": "uw_debris_perception maintainers", "email": "maintainers@example.invalid"}' \
    links='{}' \
    permissions='{ \
"Cmd": ["ros2", "launch", "uw_debris_perception", "detect.launch.py", \
"params_file:=/opt/uw_debris/share/uw_debris_perception/config/bluerov2.yaml", \
"source:=udp://127.0.0.1:5602", "survey:=true", "use_respawn:=true"], \
"HostConfig": {"NetworkMode": "host", "IpcMode": "host", "Binds": ["/usr/blueos/extensions/uw-debris:/data"]}}'
