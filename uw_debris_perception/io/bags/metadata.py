"""rosbag2's `metadata.yaml`. A bag is readable without it, but it tells what is missing."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_yaml_mapping

METADATA_FILE = "metadata.yaml"


class BagMetadata(NamedTuple):
    """The names of the bag's files, without `.zstd`, and the number of messages on each topic."""

    file_names: list[str]
    message_counts: dict[str, int]


def read_metadata(directory: Path) -> BagMetadata:
    """Return the metadata in `directory`, which is empty if the file is absent or invalid."""
    with suppress(OSError, InputError, KeyError, TypeError, ValueError):
        content = read_yaml_mapping(directory / METADATA_FILE)["rosbag2_bagfile_information"]
        return BagMetadata(
            [get_plain_name(Path(path)) for path in content["relative_file_paths"]],
            {
                each["topic_metadata"]["name"]: int(each["message_count"])
                for each in content["topics_with_message_count"]
            },
        )
    return BagMetadata([], {})


def get_plain_name(path: Path) -> str:
    """Return a bag file's name without `.zstd`."""
    return path.name.removesuffix(".zstd")
