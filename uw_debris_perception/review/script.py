"""Parses and applies the command-line options that do what the page does."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from uw_debris_perception.core.detections import CLASSES, LABELS
from uw_debris_perception.core.errors import InputError
from uw_debris_perception.survey.decisions import Box, ItemChanges, Status
from uw_debris_perception.survey.repository import FrameKey, ItemKey, SurveyRepository


class ReviewScript:
    """One method for each kind of option. `IDS` is a comma-separated list of `ID` or `DIVE:ID`.

    Every method raises `InputError` for an invalid argument.

    Args:
        repository: The survey to change.
        categories: The valid categories.
    """

    def __init__(self, repository: SurveyRepository, categories: Sequence[str]) -> None:
        self._repository = repository
        self._categories = {name.casefold(): name for name in ("", *categories)}

    def set_status(self, status: Status, ids: str) -> None:
        """Apply `IDS`."""
        self._repository.update_items(self._parse_keys(ids), ItemChanges(status=status))

    def reject_items(self, argument: str) -> None:
        """Apply `IDS` or `IDS=CLASS`."""
        ids, rejected_as = _split_assignment(argument, default="background")
        changes = _parse_changes(status=Status.REJECTED, rejected_as=_normalize_name(rejected_as))
        self._repository.update_items(self._parse_keys(ids), changes)

    def set_label(self, argument: str) -> None:
        """Apply `IDS=LABEL`."""
        ids, label = _split_assignment(argument)
        self._repository.update_items(self._parse_keys(ids), _parse_changes(label=_normalize_name(label)))

    def set_category(self, argument: str) -> None:
        """Apply `IDS=CATEGORY`."""
        ids, name = _split_assignment(argument)
        if (category := self._categories.get(name.strip().casefold())) is None:
            choices = ", ".join(filter(None, self._categories.values()))
            raise InputError(
                f"unknown category {name!r}. Give your own list with --categories, or choose from: {choices}"
            )
        self._repository.update_items(self._parse_keys(ids), ItemChanges(category=category))

    def set_note(self, argument: str) -> None:
        """Apply `IDS=TEXT`."""
        ids, note = _split_assignment(argument)
        self._repository.update_items(self._parse_keys(ids), _parse_changes(note=note))

    def merge_items(self, ids: str) -> None:
        """Apply `IDS`."""
        self._repository.merge_items(self._parse_keys(ids))

    def split_items(self, ids: str) -> None:
        """Apply `IDS`."""
        self._repository.split_items(self._parse_keys(ids))

    def add_box(self, argument: str) -> None:
        """Apply `FRAME=LEFT,TOP,RIGHT,BOTTOM`, optionally followed by `,LABEL`."""
        frame, value = _split_assignment(argument)
        fields = value.split(",", 4)
        label = _parse_changes(label=_normalize_name(fields[4])).label if len(fields) > 4 else None
        self._repository.add_box(self._parse_frame(frame), _parse_box(fields[:4]), label or "non_biodegradable")

    def set_box(self, argument: str) -> None:
        """Apply `FRAME/INDEX=LEFT,TOP,RIGHT,BOTTOM`."""
        target, value = _split_assignment(argument)
        self._repository.set_box(*self._parse_box_target(target), _parse_box(value.split(",")))

    def delete_box(self, target: str) -> None:
        """Apply `FRAME/INDEX`."""
        self._repository.set_box(*self._parse_box_target(target), None)

    def decide_box(self, argument: str) -> None:
        """Apply `FRAME/INDEX=CLASS`, which accepts the box with a label or rejects it as another class."""
        target, value = _split_assignment(argument)
        class_name = _normalize_name(value)
        if class_name not in CLASSES:
            raise InputError(f"unknown class {value!r}. Choose from: {', '.join(CLASSES)}")
        status, field = (Status.ACCEPTED, "label") if class_name in LABELS else (Status.REJECTED, "rejected_as")
        self._repository.decide_box(
            *self._parse_box_target(target), _parse_changes(status=status, **{field: class_name})
        )

    def complete_frames(self, ids: str) -> None:
        """Apply a list of frame ids."""
        for key in self._parse_keys(ids):
            self._repository.set_frame_complete(FrameKey(*key))

    def _parse_keys(self, ids: str) -> list[ItemKey]:
        # Only a comma after a digit separates, since a dive's name may contain others.
        return [self._repository.parse_key(text) for text in re.split(r"(?<=\d)\s*,", ids)]

    def _parse_frame(self, text: str) -> FrameKey:
        return FrameKey(*self._repository.parse_key(text))

    def _parse_box_target(self, text: str) -> tuple[FrameKey, int]:
        if not (match := re.fullmatch(r"(.+)/(\d{1,9})", text.strip())):
            raise InputError(f"expected FRAME/INDEX as shown by --list frames, got {text!r}")
        return self._parse_frame(match[1]), int(match[2])


def _split_assignment(argument: str, default: str | None = None) -> tuple[str, str]:
    if match := re.fullmatch(r"(.*?\d)\s*=(.*)", argument, re.DOTALL):
        return match[1], match[2]
    if default is None:
        raise InputError(f"expected an id, `=` and a value, got {argument!r}")
    return argument, default


def _normalize_name(name: str) -> str:
    return re.sub(r"[ -]", "_", name.strip().lower())


def _parse_changes(**values: str) -> ItemChanges:
    try:
        return ItemChanges.model_validate(values)
    except ValidationError as error:
        details = error.errors()[0]
        raise InputError(f"invalid {details['loc'][0]} {details['input']!r:.60}: {details['msg']}") from None


def _parse_box(fields: Sequence[str]) -> Box:
    try:
        left, top, right, bottom = map(float, fields)
    except ValueError:
        raise InputError(f"expected LEFT,TOP,RIGHT,BOTTOM in pixels, got {','.join(fields)!r}") from None
    return left, top, right, bottom
