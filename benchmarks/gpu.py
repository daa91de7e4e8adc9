"""Times the CUDA runtime against Ultralytics' fp16 `predict`, from an image in memory to boxes. It needs no ROS."""

import argparse
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers import create_ultralytics_predictor, write_checkpoint
from benchmarks.table import print_row
from benchmarks.timing import time_interleaved
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.enhancer import Enhancer
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.backends.cuda import TorchRuntime
from uw_debris_perception.runtimes.model import Model
from uw_debris_perception.runtimes.settings import RuntimeName

_IMAGE_COUNT = 30
_ROUND_COUNT = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a directory of real images")
    images = [cv2.imread(str(path)) for path in sorted(parser.parse_args().directory.iterdir())[:_IMAGE_COUNT]]
    with tempfile.TemporaryDirectory() as directory:
        checkpoint_path = str(write_checkpoint(Path(directory)))
        for input_size in sorted({Model.open().input_size, 512}):
            settings = DetectorSettings(input_size=input_size, runtime=RuntimeName.CUDA)
            detector = Detector(settings)
            baseline = create_ultralytics_predictor(checkpoint_path, input_size, False, device=0, quantize=16)
            steps = {"Ultralytics": baseline, "ours": detector, "our enhancer": Enhancer(settings)}
            for frame_size in ((1280, 720), (1920, 1080), (3840, 2160)):
                frames = [cv2.resize(image, frame_size) for image in images]
                functions = {name: partial(next, map(step, cycle(frames))) for name, step in steps.items()}
                print_row(
                    f"{input_size} px, {frame_size[1]}p: ms", time_interleaved(functions, len(frames), _ROUND_COUNT)
                )
    reference = TorchRuntime(detector.model, "detector", "cpu")
    errors = [np.abs(detector.runtime(each, (512, 288))[1] - reference(each, (512, 288))[1]).max() for each in images]
    print(f"{detector.runtime.name}: scores differ from those of {reference.name} by at most {max(errors):.3f}")


if __name__ == "__main__":
    main()
