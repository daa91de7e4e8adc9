"""Serves the review page on the loopback interface, and keeps the survey's output files current meanwhile."""

import logging
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from werkzeug.serving import make_server

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.review.app import create_app
from uw_debris_perception.review.output_updater import OutputUpdater
from uw_debris_perception.survey.repository import SurveyRepository

_HOST = "127.0.0.1"


@contextmanager
def serve_review(repository: SurveyRepository, categories: Sequence[str], port: int) -> Iterator[str]:
    """Serve the page on background threads, and yield its URL.

    Args:
        repository: The survey.
        categories: The categories that the page offers.
        port: The TCP port, or 0 for any free one.

    Raises:
        InputError: The port is not available.
    """
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    updater = OutputUpdater(repository.directory)
    app = create_app(repository, categories, updater.schedule_update)
    with ExitStack() as stack:
        try:
            # Werkzeug would exit the process if it failed to bind.
            listener = stack.enter_context(socket.create_server((_HOST, port)))
        except OSError as error:
            raise InputError(f"port {port} is not available: choose another --port") from error
        server = make_server(_HOST, port, app, threaded=True, fd=listener.fileno())
        updater.start()
        stack.callback(updater.stop)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        stack.callback(server.shutdown)
        yield f"http://{_HOST}:{listener.getsockname()[1]}/"
