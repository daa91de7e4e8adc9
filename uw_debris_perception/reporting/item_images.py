"""The image files that the item lists link to."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.survey.repository import ItemKey, SurveyRepository

IMAGE_DIRECTORY = "item_images"


class ItemImages(NamedTuple):
    """The paths of an item's crop and of its best frame, relative to the output directory."""

    crop: str
    frame: str


def write_item_images(repository: SurveyRepository, reuse_frames: bool) -> dict[ItemKey, ItemImages]:
    """Bring `item_images/` up to date with the items that are not rejected, and return the paths by item.

    Args:
        repository: The survey, whose directory receives the files.
        reuse_frames: Whether existing frame files are known to be from these dives, so that they need not be compared.
    """
    paths: dict[ItemKey, ItemImages] = {}
    current_files: set[Path] = set()
    with repository.open_images() as images:
        for item in repository.items:
            views = repository.list_views(item)
            if not views or (crop := images.read_crop(item)) is None:
                continue
            frame = views[0].frame
            paths[item.key] = ItemImages(_get_relative_path(item.key, "item"), _get_relative_path(frame, "frame"))
            crop_path, frame_path = (repository.directory / path for path in paths[item.key])
            _write_if_different(crop_path, crop)
            if frame_path not in current_files and not (reuse_frames and frame_path.exists()):
                _write_if_different(frame_path, images.read_frame(frame))
            current_files |= {crop_path, frame_path}
    for pattern in "*/item_[0-9]*.jpg", "*/frame_[0-9]*.jpg":
        for path in set((repository.directory / IMAGE_DIRECTORY).glob(pattern)) - current_files:
            path.unlink()
    return paths


def _get_relative_path(key: ItemKey, kind: str) -> str:
    return str(PurePosixPath(IMAGE_DIRECTORY, key.dive, f"{kind}_{key.id}.jpg"))


def _write_if_different(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary:
            temporary.write_bytes(content)
