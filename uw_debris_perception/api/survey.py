"""Opens the results of a survey."""

from os import PathLike
from pathlib import Path

from uw_debris_perception.survey.repository import SurveyRepository


def load_survey(directory: str | PathLike[str]) -> SurveyRepository:
    """Open a finished or running survey, with its review decisions applied.

    Args:
        directory: The `--out` of `uw-debris survey`, or a directory that the surveyor node wrote.

    Returns:
        The survey. Its `items` are the rows of `items.csv`.

    Raises:
        InputError: The directory is not a survey.
    """
    return SurveyRepository(Path(directory))
