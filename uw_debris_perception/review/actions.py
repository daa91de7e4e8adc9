"""The request bodies of the page's actions."""

from abc import abstractmethod

from pydantic import BaseModel, ConfigDict

from uw_debris_perception.survey.decisions import Box, ItemChanges, Label
from uw_debris_perception.survey.repository import FrameKey, ItemKey, SurveyRepository


class Action(BaseModel):
    """One change to a survey."""

    model_config = ConfigDict(extra="forbid")

    @abstractmethod
    def apply(self, repository: SurveyRepository) -> int | None:
        """Commit the change, and return the index of the box that it created, if any."""


class _ItemAction(Action):
    items: list[str]

    def _parse_keys(self, repository: SurveyRepository) -> list[ItemKey]:
        return [repository.parse_key(text) for text in self.items]


class _FrameAction(Action):
    frame: str

    def _parse_key(self, repository: SurveyRepository) -> FrameKey:
        return FrameKey(*repository.parse_key(self.frame))


class _UpdateItems(_ItemAction):
    changes: ItemChanges

    def apply(self, repository: SurveyRepository) -> None:
        repository.update_items(self._parse_keys(repository), self.changes)


class _MergeItems(_ItemAction):
    def apply(self, repository: SurveyRepository) -> None:
        repository.merge_items(self._parse_keys(repository))


class _SplitItems(_ItemAction):
    def apply(self, repository: SurveyRepository) -> None:
        repository.split_items(self._parse_keys(repository))


class _AddBox(_FrameAction):
    box: Box
    label: Label

    def apply(self, repository: SurveyRepository) -> int:
        return repository.add_box(self._parse_key(repository), self.box, self.label).box_index


class _SetBox(_FrameAction):
    index: int
    box: Box | None

    def apply(self, repository: SurveyRepository) -> None:
        repository.set_box(self._parse_key(repository), self.index, self.box)


class _DecideBox(_FrameAction):
    index: int
    changes: ItemChanges

    def apply(self, repository: SurveyRepository) -> None:
        repository.decide_box(self._parse_key(repository), self.index, self.changes)


class _CompleteFrame(_FrameAction):
    is_complete: bool

    def apply(self, repository: SurveyRepository) -> None:
        repository.set_frame_complete(self._parse_key(repository), self.is_complete)


class _Undo(Action):
    def apply(self, repository: SurveyRepository) -> None:
        repository.undo()


# By the last part of the URL.
ACTIONS: dict[str, type[Action]] = {
    "update": _UpdateItems,
    "merge": _MergeItems,
    "split": _SplitItems,
    "add-box": _AddBox,
    "set-box": _SetBox,
    "decide-box": _DecideBox,
    "complete-frame": _CompleteFrame,
    "undo": _Undo,
}
