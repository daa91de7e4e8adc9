"""Options that several subcommands share, and options generated from `Settings` classes."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from uw_debris_perception.core.settings import Settings


class Split(StrEnum):
    """A dataset split."""

    TRAIN = "train"
    VAL = "val"
    TEST = "test"


Topic = Annotated[str | None, typer.Option(help="A bag's camera topic, if it has several.")]
Enhance = Annotated[bool, typer.Option("--enhance", help="Enhance each frame with IFEM first.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Classes = Annotated[Path | None, typer.Option(help="A YAML file that maps the dataset's class names onto the labels.")]
Jobs = Annotated[int, typer.Option(min=0, help="The number of inputs to process at once. 0 means one per core.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to distribute the inputs over.")]


def add_settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a Typer command so that each `Settings` parameter becomes one option per field."""
    plain_parameters = []
    settings_classes = {}
    for parameter in inspect.signature(command).parameters.values():
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Settings):
            settings_classes[parameter.name] = parameter.annotation
        else:
            plain_parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    options = [
        inspect.Parameter(
            each.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=each.default,
            annotation=Annotated[each.type, typer.Option(help=each.description, show_default=each.default != "")],
        )
        for settings_class in settings_classes.values()
        for each in settings_class.get_definitions()
    ]

    @wraps(command)
    def run_command(**values: Any) -> None:
        for name, settings_class in settings_classes.items():
            values[name] = settings_class(**{field: values.pop(field) for field in settings_class.model_fields})
        command(**values)

    run_command.__signature__ = inspect.Signature([*plain_parameters, *options])  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*plain_parameters, *options)}
    return run_command
