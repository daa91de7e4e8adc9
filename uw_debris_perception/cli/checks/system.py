"""Reports the software versions and the hardware."""

import os
import platform
import shutil
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

import cv2
import numpy as np
import openvino as ov
from packaging.requirements import Requirement

import uw_debris_perception
from uw_debris_perception.cli.checks import Finding, Problem, Result
from uw_debris_perception.runtimes.selection import has_nvidia_gpu

_REPORTED_DISTRIBUTIONS = ("openvino", "av", "rosbags", "onnxruntime", "onnxruntime-gpu", "torch")
# The flags in /proc/cpuinfo that determine the speed of int8 inference, for x86 and then for ARM.
_CPU_FLAGS = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "amx_int8", "asimd", "asimdhp", "asimddp", "i8mm", "sve")


def check_versions() -> Iterator[Result]:
    """Report the versions of the package, Python, the system and the main libraries."""
    yield Finding("Package", f"uw_debris_perception {uw_debris_perception.__version__}")
    system_name = platform.freedesktop_os_release()["PRETTY_NAME"]
    yield Finding("System", f"{system_name}, {platform.machine()}, Python {platform.python_version()}")
    versions = {"numpy": np.__version__, "opencv": cv2.__version__}
    versions |= {name: version for name in _REPORTED_DISTRIBUTIONS if (version := _get_version(name))}
    yield Finding("Libraries", ", ".join(f"{name} {version}" for name, version in versions.items()))
    for distribution in metadata.distributions(name="uw_debris_perception"):
        yield from check_requirements(distribution.requires or ())
        break


def check_requirements(requirements: Iterable[str]) -> Iterator[Problem]:
    """Report the required libraries that are missing or too old, which a colcon build does not check."""
    for requirement in map(Requirement, requirements):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        # A Jetson's OpenCV has no pip metadata.
        version = cv2.__version__ if requirement.name.startswith("opencv") else _get_version(requirement.name)
        if not (version and requirement.specifier.contains(version, prereleases=True)):
            state = f"is at version {version}" if version else "is not installed"
            yield Problem(f"{requirement.name} {state}", f'Run: pip install "{requirement}"')


def check_hardware() -> Iterator[Result]:
    """Report the CPU, the memory and the GPU driver."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    cpu_name = ov.Core().get_property("CPU", "FULL_DEVICE_NAME").strip()
    features = " ".join(flag for flag in _CPU_FLAGS if flag in flags) or "no vector extensions"
    yield Finding("CPU", f"{cpu_name}, {len(os.sched_getaffinity(0))} core(s): {features}")
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    shared_bytes = shutil.disk_usage("/dev/shm").free
    yield Finding("Memory", f"{memory_bytes / 2**30:.1f} GiB, {shared_bytes >> 20} MiB free in /dev/shm")
    yield Finding("GPU", "NVIDIA driver loaded" if has_nvidia_gpu() else "no NVIDIA driver")


def _get_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
