"""The `uw-debris` command. Subcommands import what they need when they run, which keeps `--help` fast."""

import sys

from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.core.requirements import require_pip


def main() -> None:
    """Run the command, and report an `InputError` or `OSError` in one line."""
    try:
        require_pip()
        from uw_debris_perception.cli.app import app

        app(prog_name="uw-debris")
    except (InputError, OSError) as error:
        sys.exit(f"error: {format_error(error)}")
