"""`uw-debris doctor`."""

from itertools import chain
from typing import Annotated

import typer

from uw_debris_perception.cli.checks import Problem
from uw_debris_perception.runtimes.settings import ModelSettings


def run_doctor(
    settings: ModelSettings,
    seconds: Annotated[
        float, typer.Option(min=0, max=600, help="How long to listen to the camera topics. 0 skips ROS.")
    ] = 3.0,
) -> None:
    """Check the installation, the runtimes and the camera topics. The exit status is 1 if there is a problem."""
    from uw_debris_perception.cli.checks.cameras import check_cameras
    from uw_debris_perception.cli.checks.runtimes import check_runtimes
    from uw_debris_perception.cli.checks.system import check_hardware, check_versions

    problems = []
    cameras = check_cameras(seconds) if seconds else ()
    for result in chain(check_versions(), check_hardware(), check_runtimes(settings), cameras):
        if isinstance(result, Problem):
            problems.append(result)
        else:
            print(f"{result.subject:<12} {result.text}", flush=True)
    print()
    for problem in problems:
        print(f"Problem: {problem.description}\n    Fix: {problem.fix}")
    if problems:
        raise typer.Exit(1)
    print("No problems found.")
