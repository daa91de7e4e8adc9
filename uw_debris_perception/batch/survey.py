"""Surveys one input, with the navigation in it or beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from uw_debris_perception.batch.job import Job, prefetch
from uw_debris_perception.batch.survey_input import SurveyInput
from uw_debris_perception.io.recording import Recording
from uw_debris_perception.perception.pipeline import Pipeline, TrackedFrame
from uw_debris_perception.survey.events import EndOfInput, Observation, Provenance
from uw_debris_perception.survey.settings import SurveySettings
from uw_debris_perception.survey.storage import open_database
from uw_debris_perception.survey.survey import Survey


@dataclass(frozen=True)
class SurveyJob(Job):
    """Writes a `survey.sqlite` for each input.

    Attributes:
        survey_settings: The geometry and the counting rules.
        survey_input: The sources of navigation and depth.
    """

    survey_settings: SurveySettings
    survey_input: SurveyInput

    def list_dependencies(self) -> list[Path]:
        """Return the files that the results depend on, besides the input and the model."""
        paths = self.survey_input.navigation_log, self.survey_settings.calibration
        return super().list_dependencies() + [Path(path).expanduser() for path in paths if path]

    def _process(self, recording: Recording, pipeline: Pipeline, directory: Path) -> Iterator[None]:
        events = self.survey_input.read_events(recording, self.survey_settings.time_offset)
        with open_database(directory, write=True) as database:
            survey = Survey(database, self.survey_settings)
            for event in pipeline.track_stream(prefetch(events)):
                if isinstance(event, TrackedFrame):
                    survey.process_events([Observation.from_frame(*event)])
                    yield
                else:
                    survey.process_events([event])
            detector = pipeline.detector
            detector_metadata: dict[str, JsonValue] = self.settings.model_dump(mode="json") | {
                "model": detector.model.description,
                "confidence": detector.confidence,
                "input_size": detector.input_size,
                "enhance": self.enhance,
            }
            survey.process_events([Provenance(detector_metadata, recording.losses), EndOfInput()])
