"""The list of categories that a reviewer chooses from."""

import re
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.survey.decisions import MAX_CATEGORY_LENGTH

CATEGORIES_FILE = "categories.txt"
DEFAULT_CATEGORIES = (
    *("bottle", "bag", "net", "can", "tyre", "rope", "fishing line", "wrapper", "other"),
    *("container", "fabric", "foam", "glass", "metal", "trap", "paper", "wood"),
)


def read_categories(survey_directory: Path, path: Path | None = None) -> list[str]:
    """Return the categories in `path`, else those in the survey's `categories.txt`, else the built-in ones.

    Raises:
        InputError: The file does not contain one name on each line.
    """
    if path is None:
        path = survey_directory / CATEGORIES_FILE
        if not path.exists():
            return list(DEFAULT_CATEGORIES)
    names = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        name = " ".join(line.split())
        if len(name) > MAX_CATEGORY_LENGTH or re.search(r"[\x00-\x1f]", name):
            raise InputError(
                f"{path}, line {line_number}: expected one name of up to {MAX_CATEGORY_LENGTH} printable characters"
            )
        if name and not name.startswith("#"):
            names.append(name)
    if not names:
        raise InputError(f"{path} lists no categories: write one name on each line")
    return list(dict.fromkeys(names))
