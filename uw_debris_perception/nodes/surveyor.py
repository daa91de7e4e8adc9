"""The surveyor node: detections and navigation in, each item once out, and all of it on disk as it goes."""

import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from uw_debris_perception.core.depth_image import DepthImage
from uw_debris_perception.core.errors import InputError, format_error
from uw_debris_perception.io.messages import deserialize_message
from uw_debris_perception.nodes.executor import run_node_process
from uw_debris_perception.nodes.health import OK, WARN, Health
from uw_debris_perception.nodes.item_publisher import ItemPublisher
from uw_debris_perception.nodes.managed import ManagedNode
from uw_debris_perception.nodes.navigation_input import InputEvent, NavigationInput
from uw_debris_perception.nodes.settings import SurveyorNodeSettings
from uw_debris_perception.nodes.survey_camera import MAX_IMAGE_BACKLOG, SurveyCamera, Task
from uw_debris_perception.nodes.worker import Worker
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.events import EndOfInput, SurveyEvent
from uw_debris_perception.survey.repository import set_item_status
from uw_debris_perception.survey.storage import DATABASE_FILE, create_survey_directory, open_database
from uw_debris_perception.survey.survey import Survey

_KEY_VALUE = "diagnostic_msgs/msg/KeyValue"
_STATUS_DEPTH = 100
_TASK_CAPACITY = 2000
_IDLE_TIMEOUT_S = 1.0
_SERVICE_TIMEOUT_S = 2.0
_WARNING_DURATION_S = 10.0


class SurveyorNode(ManagedNode[SurveyorNodeSettings]):
    """Feeds its topics to a `Survey` on a worker thread."""

    def __init__(self, **options: Any) -> None:
        super().__init__("surveyor", SurveyorNodeSettings, **options)

    def configure(self, resources: ExitStack) -> None:
        """Open a new survey, or the one in `resume`."""
        self._directory = Path(self.settings.resume).expanduser() if self.settings.resume else self._create_directory()
        if self.settings.resume and not (self._directory / DATABASE_FILE).is_file():
            raise InputError(f"resume: {self._directory} has no {DATABASE_FILE}")
        self._database_resources = resources.enter_context(ExitStack())
        database = self._database_resources.enter_context(open_database(self._directory, write=True))
        self._survey = Survey(database, self.settings)
        self._survey_lock = threading.Lock()
        self._publisher = ItemPublisher(self, resources)
        self._publisher.attach_survey(self._survey, database, self._directory)
        self._log_directory()

    def activate(self, resources: ExitStack) -> None:
        """Subscribe, and offer `clear_items`."""
        self._cameras: list[SurveyCamera] = []
        self._flushed_time = time.monotonic()
        self._warning: tuple[float, str] | None = None
        resources.callback(self._finish_input)
        self._worker: Worker[Task] = self.add_worker(resources, Worker(self._run_tasks, _TASK_CAPACITY))
        names = list(dict.fromkeys(name.strip(" /") for name in self.settings.cameras.split(",")))
        self._cameras = [SurveyCamera(self, resources, self._worker, name) for name in names]
        self._navigation_input = NavigationInput(self, resources, self._on_input_event, names)
        self.add_subscription(resources, _KEY_VALUE, "set_item_status", self._on_item_status, _STATUS_DEPTH)
        resources.callback(self.destroy_service, self.create_service(Trigger, "clear_items", self._on_clear_items))

    def get_diagnostics(self) -> tuple[Health, dict[str, object]]:
        """Return the first problem of any camera or of the survey, and the rates and the item count."""
        self._worker.submit(self._check_timeouts)
        problems = [*(camera.poll() for camera in self._cameras), self._navigation_input.poll()]
        if self._warning and time.monotonic() - self._warning[0] < _WARNING_DURATION_S:
            problems.insert(0, Health(WARN, self._warning[1]))
        if reason := self._survey.missing_location_reason:
            problems.append(Health(WARN, f"Items get no position: {reason}"))
        values = {key: value for camera in self._cameras for key, value in camera.get_statistics().items()}
        values |= {"items": self._survey.item_count, "folder": self._directory}
        return next(filter(None, problems), Health(OK, "Running")), values

    def _create_directory(self) -> Path:
        return create_survey_directory(Path(self.settings.output_dir).expanduser())

    def _log_directory(self) -> None:
        self.get_logger().info(f"Writing to {self._directory}. For the report, run `uw-debris survey` on it")

    def _run_tasks(self, tasks: list[Task]) -> None:
        for task in tasks:
            with self._survey_lock:
                try:
                    events = list(task())
                except InputError as error:
                    self._warning = time.monotonic(), f"Skipping a message: {error}"
                    continue
                self._survey.update_settings(self.settings)
                self._publisher.publish_update(self._survey.process_events(events))

    def _check_timeouts(self) -> Iterable[SurveyEvent]:
        """Pass on the frames whose image is overdue, and flush the survey once all cameras are idle."""
        for camera in self._cameras:
            yield from camera.pop_observations()
        last_time = max((camera.last_observation_time for camera in self._cameras), default=0.0)
        if self._flushed_time < last_time < time.monotonic() - _IDLE_TIMEOUT_S:
            self._flushed_time = time.monotonic()
            yield EndOfInput()
        self._publisher.reload_decisions()

    def _finish_input(self) -> None:
        if self._worker.is_stopped:
            self._flush_survey()

    def _flush_survey(self) -> None:
        observations = [each for camera in self._cameras for each in camera.pop_observations(force=True)]
        self._publisher.publish_update(self._survey.process_events([*observations, EndOfInput()]), force=True)

    def _on_input_event(self, event: InputEvent) -> None:
        if not isinstance(event, DepthImage) or self._worker.backlog < MAX_IMAGE_BACKLOG:
            self._worker.submit(lambda: [event])

    def _on_item_status(self, data: bytes) -> None:
        self._worker.submit(partial(self._set_item_status, data))

    def _set_item_status(self, data: bytes) -> Iterable[SurveyEvent]:
        message = deserialize_message(_KEY_VALUE, data)
        item_id = message.key.strip()
        status = message.value.strip().lower()
        if not (item_id.isdecimal() and 1 <= int(item_id) <= self._survey.item_count):
            raise InputError(f"set_item_status: key {message.key!r} is not the id of an item")
        if status not in Status:
            raise InputError(f"set_item_status: value {message.value!r} is not one of {', '.join(Status)}")
        set_item_status(self._directory, [int(item_id)], Status(status))
        self._publisher.reload_decisions()
        return []

    def _on_clear_items(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self._survey_lock.acquire(timeout=_SERVICE_TIMEOUT_S):
            response.message = f"the survey was busy for {_SERVICE_TIMEOUT_S:g} s"
            return response
        try:
            self._start_new_survey()
            response.success = True
            response.message = str(self._directory)
        except (InputError, OSError) as error:
            response.message = format_error(error)
        finally:
            self._survey_lock.release()
        return response

    def _start_new_survey(self) -> None:
        """Continue in a new directory. On failure, the current survey goes on."""
        with ExitStack() as resources:
            directory = self._create_directory()
            database = resources.enter_context(open_database(directory, write=True))
            self._flush_survey()
            self._survey.switch_database(database)
            self._database_resources.close()
            self._database_resources.push(resources.pop_all())
        self._directory = directory
        self._publisher.attach_survey(self._survey, database, directory)
        self._flush_survey()
        self._log_directory()


def main() -> None:
    """Run the node in its own process."""
    run_node_process(SurveyorNode, sends_images=False)


if __name__ == "__main__":
    main()
