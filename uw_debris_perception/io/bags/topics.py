"""The topics of a bag, and the selection of one of them."""

from collections.abc import Collection, Iterable
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.io.bags.storage import FileSummary, Topic


def merge_topics(summaries: Iterable[FileSummary]) -> dict[str, Topic]:
    """Return the topics of several files, with their message counts added."""
    topics: dict[str, Topic] = {}
    for summary in summaries:
        for name, (message_type, count) in summary.topics.items():
            previous_count = topics[name].message_count if name in topics else 0
            topics[name] = Topic(
                message_type, None if previous_count is None or count is None else previous_count + count
            )
    return topics


def format_topics(topics: dict[str, Topic], names: Collection[str]) -> str:
    """List `names` with their types, for a message."""
    return ", ".join(f"{name} ({topics[name].message_type})" for name in sorted(names))


def select_topic(
    path: Path, topics: dict[str, Topic], candidates: list[str], requested: str | None, description: str, option: str
) -> str | None:
    """Return the `requested` candidate, or else the only one, or None if there is none.

    Raises:
        InputError: `requested` is no candidate, or there are several. The message names `description` and `option`.
    """
    if requested:
        if name := next((name for name in candidates if name.strip("/") == requested.strip("/")), None):
            return name
        raise InputError(
            f"{path} has no {description} topic {requested}. It has: {format_topics(topics, candidates or topics)}"
        )
    if len(candidates) > 1:
        raise InputError(
            f"{path} has several {description} topics. Choose with {option}: {format_topics(topics, candidates)}"
        )
    return next(iter(candidates), None)
