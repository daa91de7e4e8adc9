"""Converts an Ultralytics checkpoint with Ultralytics' exporter: `python -m MODULE CHECKPOINT ONNX_FILE`."""

import shutil
import sys
import tempfile
from pathlib import Path

from ultralytics import YOLO

from uw_debris_perception.core.errors import format_error
from uw_debris_perception.networks.checkpoints import load_checkpoint


def convert_to_onnx(checkpoint_path: Path, onnx_path: Path) -> None:
    """Export any Ultralytics model in float32, with a dynamic input shape.

    `YOLO` has no argument for restricted unpickling: the process must start with `ULTRALYTICS_SAFE_LOAD=1`.
    """
    _, input_size = load_checkpoint(checkpoint_path)
    with tempfile.TemporaryDirectory() as directory:
        copy_path = shutil.copyfile(checkpoint_path, Path(directory, "model.pt"))  # The export is written beside it.
        exported_path = YOLO(copy_path).export(format="onnx", imgsz=input_size, dynamic=True, simplify=False)
        shutil.move(exported_path, onnx_path)


if __name__ == "__main__":
    try:
        convert_to_onnx(Path(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:  # The parent process shows the last line.
        sys.exit(" ".join(format_error(error).split()))
