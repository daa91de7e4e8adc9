"""Keeps a survey's output files current during a review.

The work runs in a child process, since for a large survey it would hold the server's GIL for seconds.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

from uw_debris_perception.core.errors import InputError, format_error

_IDLE_TIMEOUT_S = 3.0
_NICENESS = 10


class OutputUpdater(threading.Thread):
    """Rewrites the output files in `directory` whenever the reviewer pauses after a change."""

    def __init__(self, directory: Path) -> None:
        super().__init__(daemon=True)
        self._command = [sys.executable, "-m", __name__, str(directory)]
        self._condition = threading.Condition()
        self._is_outdated = False
        self._is_stopping = False

    def schedule_update(self) -> None:
        """Restart the idle timeout."""
        with self._condition:
            self._is_outdated = True
            self._condition.notify()

    def stop(self) -> None:
        """Wait for a running update, and discard a scheduled one."""
        with self._condition:
            self._is_stopping = True
            self._condition.notify()
        self.join()

    def run(self) -> None:
        """Run the updates until `stop` is called."""
        while self._wait_until_idle():
            # In its own session, Ctrl+C does not interrupt it.
            subprocess.run(self._command, start_new_session=True, check=False)

    def _wait_until_idle(self) -> bool:
        """Return True when an update is due, or False when stopping."""
        with self._condition:
            self._condition.wait_for(lambda: self._is_outdated or self._is_stopping)
            while not self._is_stopping and self._condition.wait(_IDLE_TIMEOUT_S):
                pass
            self._is_outdated = False
            return not self._is_stopping


def _update_outputs(directory: Path) -> None:
    from uw_debris_perception.reporting.outputs import update_outputs

    try:
        messages = update_outputs(directory).archive_messages
    except (InputError, OSError) as error:
        messages = [f"warning: decisions are saved, but the output files are not updated: {format_error(error)}"]
    for message in messages:
        print(message, file=sys.stderr)


if __name__ == "__main__":
    os.nice(_NICENESS)
    _update_outputs(Path(sys.argv[1]))
