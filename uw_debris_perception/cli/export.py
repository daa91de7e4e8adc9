"""`uw-debris export`."""

from pathlib import Path
from typing import Annotated

import typer

from uw_debris_perception.cli.options import Classes
from uw_debris_perception.cli.terminal import print_status
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.requirements import require_pip


def run_export(
    images: Annotated[
        list[Path] | None, typer.Argument(help="Directories of real images, like the camera's, to calibrate int8 on.")
    ] = None,
    model: Annotated[str, typer.Option(help="The model directory, or an Ultralytics .pt file to convert.")] = "",
    out: Annotated[Path | None, typer.Option(help="The model directory to create from a .pt file.")] = None,
    classes: Classes = None,
    float_onnx: Annotated[Path | None, typer.Option(help="Write a float32 ONNX file here.")] = None,
) -> None:
    """Write a model's int8 ONNX files from its weights."""
    require_pip("[train]")
    from uw_debris_perception.datasets.class_table import ClassTable
    from uw_debris_perception.io.images import list_images
    from uw_debris_perception.runtimes.model import Model, is_checkpoint

    if not (images or float_onnx):
        raise InputError("name directories of images to calibrate on, or give --float-onnx")
    if images and not (model and Path(model).expanduser().exists()):
        raise InputError("set --model to an existing directory or .pt file. To recalibrate a built-in model, copy it")
    if (out or is_checkpoint(model)) and not (out and images and is_checkpoint(model)):
        raise InputError("converting a .pt file needs --model FILE.pt, --out and directories of images to calibrate on")
    for path in (float_onnx, out):
        if path and path.exists():
            raise InputError(f"{path} exists already")
    image_paths = []
    for directory in images or []:
        if not (directory_images := list_images(directory)):
            raise InputError(f"{directory} holds no images")
        image_paths += directory_images

    from uw_debris_perception.training import export as exporter

    if out:
        exporter.convert_checkpoint(Path(model), ClassTable(classes), image_paths, out)
    opened_model = Model.open(out or model)
    if image_paths:
        if not out:
            exporter.export_model(opened_model, image_paths)
        print_status(f"Wrote {opened_model.get_onnx_path('detector')}")
    if float_onnx:
        exporter.export_float(opened_model, float_onnx)
        print_status(f"Wrote {float_onnx}")
