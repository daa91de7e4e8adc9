"""Registers the subcommands."""

from collections.abc import Callable

import typer

from uw_debris_perception.cli.blend import run_blend
from uw_debris_perception.cli.dds_profile import run_dds_profile
from uw_debris_perception.cli.detect import run_detect
from uw_debris_perception.cli.doctor import run_doctor
from uw_debris_perception.cli.evaluate import run_evaluate
from uw_debris_perception.cli.export import run_export
from uw_debris_perception.cli.options import add_settings_options
from uw_debris_perception.cli.review import run_review
from uw_debris_perception.cli.simulate import run_simulate
from uw_debris_perception.cli.survey import run_survey
from uw_debris_perception.cli.train import run_train

app = typer.Typer(
    help="Find litter under water in bags, videos and images.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "detect": run_detect,
    "survey": run_survey,
    "review": run_review,
    "evaluate": run_evaluate,
    "train": run_train,
    "blend": run_blend,
    "export": run_export,
    "simulate": run_simulate,
    "doctor": run_doctor,
    "dds-profile": run_dds_profile,
}
for name, command in COMMANDS.items():
    app.command(name)(add_settings_options(command))
