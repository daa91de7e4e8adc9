"""The torch networks. Importing this package keeps Ultralytics offline and away from the user's settings."""

import os
from pathlib import Path

_config_directory = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "uw_debris_perception"
_config_directory.mkdir(parents=True, exist_ok=True)
os.environ.update(
    YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(_config_directory)
)

# Loaded first, because Ultralytics would limit a torch that it imports to one thread.
import torch  # noqa: E402, F401
