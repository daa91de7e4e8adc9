"""The checks of `uw-debris doctor`. Each yields lines of its report as soon as they are known."""

from typing import NamedTuple


class Finding(NamedTuple):
    """One line of the report."""

    subject: str
    text: str


class Problem(NamedTuple):
    """A fault, and what the user can do about it."""

    description: str
    fix: str


type Result = Finding | Problem
