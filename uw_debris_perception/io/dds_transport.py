"""Configures Fast DDS for large images: its default shared-memory segment is smaller than one frame."""

import fcntl
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PREFIXES = [sys.prefix, *os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)]
_HAS_FAST_DDS_2 = any(Path(prefix, "share/fastrtps").is_dir() for prefix in _PREFIXES)
# Fast DDS 2 (Jazzy) reads only the first. Fast DDS 3 reads the second, and warns if the first is set.
PROFILE_VARIABLE = _PROFILE_VARIABLES[0 if _HAS_FAST_DDS_2 else 1]
LARGE_IMAGE_ADVICE = (
    "For large raw images, run `uw-debris dds-profile > large_images.xml`, then start the camera driver with "
    f"{PROFILE_VARIABLE}=$PWD/large_images.xml. Across a network, use compressed images"
)

_USER_CONFIGURATION_VARIABLES = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")
_SHARED_MEMORY = Path("/dev/shm")
_MAX_SEGMENT_BYTES = 64 << 20
_PORT_CREATION_SECONDS = 0.5

_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shm</transport_id>
      <type>SHM</type>
      <segment_size>{segment}</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>large_shm</transport_id>{udp}</userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>"""


def build_large_image_profile() -> str:
    """Return a profile's XML for this machine's shared memory and the environment's discovery range."""
    usage = shutil.disk_usage(_SHARED_MEMORY)
    # Docker's 64 MB must suffice for a camera, an enhancer and a detector.
    segment = max(min(_MAX_SEGMENT_BYTES, usage.total // 4, usage.free // 2), 1 << 19)
    # For localhost discovery rmw_fastrtps adds its own UDP transport, and a second one would widen the range.
    is_local = (
        os.environ.get("ROS_LOCALHOST_ONLY") == "1" or os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    )
    return _PROFILE.format(segment=segment, udp="" if is_local else "<transport_id>udp</transport_id>")


@contextmanager
def use_large_image_profile() -> Iterator[None]:
    """Apply the profile to the first node created in the block, unless the user has configured Fast DDS."""
    if any(os.environ.get(name) for name in _USER_CONFIGURATION_VARIABLES) or any(
        Path().glob("DEFAULT_FAST*_PROFILES.xml")
    ):
        yield
        return
    remove_abandoned_segments()
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        file.write(build_large_image_profile())
        file.flush()
        os.environ[PROFILE_VARIABLE] = file.name
        try:
            yield
        finally:
            del os.environ[PROFILE_VARIABLE]


def remove_unfinished_ports() -> None:
    """Delete the empty port files of processes killed while creating them, on which Fast DDS would block."""
    for port in _SHARED_MEMORY.glob("fast*_port*[0-9]"):
        with suppress(OSError):
            if not port.stat().st_size:
                time.sleep(_PORT_CREATION_SECONDS)
                if not port.stat().st_size:
                    port.unlink()


def remove_abandoned_segments() -> None:
    """Delete the segments of killed processes. A running one holds a lock on the `_el` file beside its segment."""
    for lock in _SHARED_MEMORY.glob(f"fast*_{'[0-9a-f]' * 16}_el"):
        with suppress(OSError), lock.open("rb") as file:
            segment = lock.with_name(lock.name.removesuffix("_el"))
            segment.stat()  # It is created after the lock, so without it the owner may still be starting.
            # A shared lock, so that nodes that start together do not mistake each other for the owner.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            segment.unlink()
            lock.unlink()
