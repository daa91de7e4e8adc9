"""Opens whatever the `model` setting names."""

import os
import subprocess
import sys
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.requirements import require_pip
from uw_debris_perception.runtimes.cache import compute_file_digest, get_cache_path, write_cache_entry
from uw_debris_perception.runtimes.interfaces import InferenceModel
from uw_debris_perception.runtimes.model import METADATA_FILE, OUTPUT_NAMES, Model, is_checkpoint


def open_model(name: str) -> InferenceModel:
    """Open a built-in model, a model directory, or an Ultralytics `.onnx` or `.pt` file.

    Raises:
        InputError: There is no such model, or it is invalid.
    """
    path = Path(name).expanduser()
    if path.is_dir() or path.suffix.lower() not in (".onnx", ".pt"):
        return Model.open(name)
    if not path.exists():
        raise InputError(f"the model {path} does not exist")
    from uw_debris_perception.runtimes.ultralytics_model import UltralyticsModel  # It imports OpenVINO.

    return UltralyticsModel(_convert_checkpoint(path) if is_checkpoint(path) else path, path.name)


def list_model_files(name: str) -> list[Path]:
    """Return the files that determine the results of the model `name`, for cache keys."""
    model = open_model(name)
    if not isinstance(model, Model):
        return [Path(name).expanduser()]
    paths = [model.directory / METADATA_FILE, *map(model.get_onnx_path, OUTPUT_NAMES)]
    return [path for path in paths if path.exists()]


def _convert_checkpoint(path: Path) -> Path:
    """Return the cached ONNX export of a `.pt` file. A subprocess creates it, so that this one never loads torch."""
    onnx_path = get_cache_path("converted", compute_file_digest(path))
    if not onnx_path.exists():
        require_pip("[train]")
        with write_cache_entry(onnx_path) as temporary_path:
            process = subprocess.run(
                [sys.executable, "-P", "-m", "uw_debris_perception.networks.onnx_conversion", path, temporary_path],
                env=os.environ | {"ULTRALYTICS_SAFE_LOAD": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                capture_output=True,
                text=True,
            )
            if process.returncode:
                reason = process.stderr.strip().rpartition("\n")[2] or f"exit status {process.returncode}"
                raise InputError(f"cannot convert {path} to ONNX: {reason}")
    return onnx_path
