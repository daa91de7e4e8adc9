"""Errors that tell the user how to install a missing dependency."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from uw_debris_perception.core.errors import InputError

# The modules that each pip extra provides, smallest extra first.
_EXTRA_MODULES = {
    "": ("av", "cv2", "numpy", "openvino", "rosbags", "yaml"),
    "[onnxruntime]": ("onnx", "onnxruntime"),
    "[gpu]": ("safetensors", "torch", "ultralytics"),
    "[train]": ("nncf", "onnx", "safetensors", "torch", "ultralytics"),
    "[teacher]": ("transformers",),
    "[cluster]": ("distributed",),
}


def require_pip(extra: str = "") -> None:
    """Raise `InputError` with the install command if a module of `extra`, such as `[train]`, is missing."""
    if missing_modules := [name for name in _EXTRA_MODULES[extra] if find_spec(name) is None]:
        raise InputError(
            f"{', '.join(missing_modules)} not found. In the uw_debris_perception directory, run: "
            f'pip install ".{extra}" (in a ROS workspace, then build with `python -m colcon build`, so that the nodes '
            "use that Python)"
        )


@contextmanager
def report_missing_modules() -> Iterator[None]:
    """Convert the failed import of an optional dependency to the `InputError` of `require_pip`."""
    try:
        yield
    except ModuleNotFoundError as error:
        for extra, modules in _EXTRA_MODULES.items():
            if error.name in modules:
                require_pip(extra)
        raise


def require_ros(*packages: str) -> None:
    """Raise `InputError` with the install command if one of the ROS `packages` is missing."""
    if missing_packages := [name for name in packages if find_spec(name) is None]:
        distro = os.environ.get("ROS_DISTRO")
        debian_packages = " ".join(f"ros-{distro}-{name.replace('_', '-')}" for name in missing_packages)
        fix = f"Run: sudo apt install {debian_packages}" if distro else "Source your ROS 2 install, or start with ./run"
        raise InputError(f"{', '.join(missing_packages)} not found. {fix}")
