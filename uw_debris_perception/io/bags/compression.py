"""rosbag2's two zstd modes: a whole file, or each message."""

from pathlib import Path
from typing import IO

import zstandard

from uw_debris_perception.io.bags.storage import CorruptBagError
from uw_debris_perception.io.messages import Bytes

# Neither CDR nor JSON starts with these bytes, so they identify the mode even without `metadata.yaml`.
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def open_decompressed(path: Path) -> IO[bytes]:
    """Open a bag file for reading, and decompress it if its suffix is `.zstd`."""
    return zstandard.open(path, "rb") if path.suffix == ".zstd" else path.open("rb")


def decompress_message(data: Bytes) -> Bytes:
    """Decompress a message if it is compressed."""
    if data[:4] != _ZSTD_MAGIC:
        return data
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    except zstandard.ZstdError as error:
        raise CorruptBagError("a compressed message is damaged") from error
