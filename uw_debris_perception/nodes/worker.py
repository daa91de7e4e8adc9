"""Runs a node's slow work on its own thread, so that services, timers and the bond never wait for it."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable

from uw_debris_perception.core.errors import InputError, format_error

_JOIN_TIMEOUT_SECONDS = 1.0


class Worker[T]:
    """A thread with a bounded task queue.

    Args:
        process_tasks: Called with all tasks submitted since its previous call.
        capacity: The queue length, beyond which the oldest tasks are skipped.
        get_min_interval: Returns the minimum seconds between calls. It is queried before each one.

    Attributes:
        skipped_count: The number of tasks that were never processed.
    """

    def __init__(
        self, process_tasks: Callable[[list[T]], None], capacity: int = 1, get_min_interval: Callable[[], float] = float
    ) -> None:
        self.skipped_count = 0
        self._process_tasks = process_tasks
        self._get_min_interval = get_min_interval
        self._queue: deque[T] = deque(maxlen=capacity)
        self._condition = threading.Condition()
        self._busy_since: float | None = None
        self._error: str | None = None
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, daemon=True)
        self._thread.start()

    def submit(self, task: T, supersedes: bool = False) -> None:
        """Queue a task. With `supersedes`, all queued tasks are skipped first."""
        with self._condition:
            if supersedes:
                self.skipped_count += len(self._queue)
                self._queue.clear()
            self.skipped_count += len(self._queue) == self._queue.maxlen
            self._queue.append(task)
            self._condition.notify()

    @property
    def is_stopped(self) -> bool:
        """Whether the thread has exited."""
        return not self._thread.is_alive()

    @property
    def backlog(self) -> int:
        """The number of queued tasks."""
        return len(self._queue)

    def sleep(self, seconds: float) -> bool:
        """Sleep inside a long task, and reset its hang timeout. Return False if the worker is being closed."""
        deadline = time.monotonic() + seconds
        while not self._stop_event.wait(min(max(deadline - time.monotonic(), 0), _JOIN_TIMEOUT_SECONDS)):
            self._busy_since = time.monotonic()
            if self._busy_since >= deadline:
                return True
        return False

    def get_error(self, hang_timeout: float) -> str | None:
        """Return an error message if a task has raised, or has run for over `hang_timeout` seconds."""
        busy_since = self._busy_since
        if busy_since is not None and time.monotonic() - busy_since > hang_timeout:
            return f"the worker has hung on one frame for longer than hang_timeout ({hang_timeout:g} s)"
        return self._error

    def close(self) -> None:
        """Stop the thread. A hung one is abandoned after a timeout."""
        with self._condition:
            self._stop_event.set()
            self._condition.notify()
        self._thread.join(_JOIN_TIMEOUT_SECONDS)

    def _run_loop(self) -> None:
        previous_due_time = 0.0
        while True:
            with self._condition:
                if self._stop_event.is_set():
                    return
                now = time.monotonic()
                due_time = previous_due_time + self._get_min_interval()
                if not self._queue or now < due_time:
                    self._condition.wait(min(due_time - now, 0.1) if self._queue else None)
                    continue
                tasks = list(self._queue)
                self._queue.clear()
            # Counting from the due time keeps the mean rate at the limit when frames arrive between calls.
            previous_due_time = max(due_time, now - self._get_min_interval() / 2)
            self._busy_since = now
            try:
                self._process_tasks(tasks)
            except Exception as error:
                is_expected = isinstance(error, InputError | OSError)
                self._error = f"the worker stopped: {format_error(error) if is_expected else traceback.format_exc()}"
                return
            finally:
                self._busy_since = None
                del tasks
