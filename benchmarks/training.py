"""Training speed against stock Ultralytics. `python -m benchmarks.training DATASET` is the stock run."""

import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

from benchmarks.table import print_row
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.discovery import load_dataset

INPUT_SIZE = 320
BATCH_SIZE = 16
STEP_COUNT = 6


def compare_with_ultralytics(scratch_directory: Path) -> None:
    """Time the steps after the first. Our samples are 3:2 and the stock ones square, so pixels are reported too."""
    from uw_debris_perception.core.resizing import compute_input_shape
    from uw_debris_perception.simulation.recorder import write_dataset
    from uw_debris_perception.simulation.settings import DiveSettings
    from uw_debris_perception.training.config import TrainingConfig
    from uw_debris_perception.training.initialization import WeightSource
    from uw_debris_perception.training.trainer import Trainer

    directory = scratch_directory / "training_set"
    write_dataset(DiveSettings(width=480), STEP_COUNT * BATCH_SIZE, directory)
    stock_rate = float(subprocess.check_output([sys.executable, "-m", __name__, directory], text=True).split()[-1])
    datasets = [load_dataset(directory, "train", ClassTable())]
    config = TrainingConfig(epochs=1, size=INPUT_SIZE, batch=BATCH_SIZE)
    trainer = Trainer(datasets, config, WeightSource(architecture="uwad-net"), scratch_directory / "trained")
    rate = _compute_image_rate([time.monotonic() for _ in islice(trainer.run(), STEP_COUNT)])
    width, height = compute_input_shape((3, 2), INPUT_SIZE)
    print_row(f"train at {INPUT_SIZE} px: images/s", {"ours": rate, "stock": stock_rate})
    pixel_rates = {"ours": rate * width * height / 1e6, "stock": stock_rate * INPUT_SIZE**2 / 1e6}
    print_row(f"train at {INPUT_SIZE} px: megapixels/s", pixel_rates)


def _compute_image_rate(step_end_times: list[float]) -> float:
    return BATCH_SIZE * (len(step_end_times) - 1) / (step_end_times[-1] - step_end_times[0])


def _run_stock_training(directory: Path) -> None:
    from benchmarks.baselines import write_ultralytics_dataset

    data_path = write_ultralytics_dataset([load_dataset(directory, "train", ClassTable())], directory / "stock")
    from ultralytics import YOLO

    model = YOLO("yolov8s.yaml")
    step_end_times = []

    def record_step(_: object) -> None:
        step_end_times.append(time.monotonic())
        if len(step_end_times) == STEP_COUNT:
            print(_compute_image_rate(step_end_times))
            sys.exit()

    model.add_callback("on_train_batch_end", record_step)
    model.train(
        data=data_path, imgsz=INPUT_SIZE, batch=BATCH_SIZE, device="cpu", plots=False, project=directory / "runs"
    )


if __name__ == "__main__":
    _run_stock_training(Path(sys.argv[1]))
