"""Reads finished or running surveys with the reviewer's decisions applied, and records new decisions."""

from uw_debris_perception.survey.repository.dive_index import find_dives
from uw_debris_perception.survey.repository.records import FrameKey, ItemKey, SurveyItem
from uw_debris_perception.survey.repository.repository import SurveyRepository, set_item_status

__all__ = ["FrameKey", "ItemKey", "SurveyItem", "SurveyRepository", "find_dives", "set_item_status"]
