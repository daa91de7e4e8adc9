"""Reads the directory layouts of YOLO datasets, as labeling tools export them."""

from pathlib import Path, PurePosixPath
from typing import Any

from uw_debris_perception.core.errors import InputError, NoSplitError
from uw_debris_perception.core.file_utils import read_text, read_yaml_mapping
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import SPLIT_NAMES, Dataset, LabeledImage, VideoGroups, infer_class_mask
from uw_debris_perception.datasets.yolo_labels import LabelParser
from uw_debris_perception.io.images import list_images

# The files that list the class names, one a line: Label Studio's and labelImg's, then Darknet's.
CLASS_LIST_NAMES = ("classes.txt", "obj.names")
_SPLIT_DIRECTORY_NAMES = {name for names in SPLIT_NAMES.values() for name in names}


def read_yolo(yaml_path: Path, split: str, table: ClassTable) -> Dataset:
    """Read one split of the dataset that a `data.yaml` describes. Its `download` key is never executed."""
    content = {key.casefold(): value for key, value in read_yaml_mapping(yaml_path).items()}
    class_names = _parse_class_names(content.get("names"), yaml_path)
    entries = next((content[key] for key in SPLIT_NAMES[split] if content.get(key)), None)
    if entries is None:
        raise NoSplitError(f"{yaml_path} has no {split} split")
    image_paths = [
        image_path
        for entry in (entries if isinstance(entries, list) else [entries])
        for image_path in _list_split(_resolve_path(str(entry), str(content.get("path", "")), yaml_path), yaml_path)
    ]
    parser = LabelParser(class_names, table, has_keypoints="kpt_shape" in content)
    return _read_images(yaml_path.resolve().parent, list(dict.fromkeys(image_paths)), parser)


def read_yolo_directory(class_list_path: Path, split: str, table: ClassTable) -> Dataset:
    """Read a dataset that has a class list in place of a `data.yaml`.

    If it has no list file or directory that is named after a split, it is read whole.
    """
    directory = class_list_path.resolve().parent
    if directory.name == "labels":
        directory = directory.parent
    class_names = dict(enumerate(line.strip() for line in read_text(class_list_path).rstrip().splitlines()))
    split_paths = {
        path: path.stem.casefold()
        for path in (*sorted(directory.iterdir()), *sorted(directory.glob("images/*/")))
        if path.stem.casefold() in _SPLIT_DIRECTORY_NAMES and (path.is_dir() or path.suffix == ".txt")
    }
    paths = [path for path, name in split_paths.items() if name in SPLIT_NAMES[split]] if split_paths else [directory]
    if not paths:
        raise NoSplitError(f"{directory} has no {split} split, only {', '.join(sorted(set(split_paths.values())))}")
    return _read_images(directory, _list_split(paths[0], class_list_path), LabelParser(class_names, table))


def _read_images(directory: Path, image_paths: list[Path], parser: LabelParser) -> Dataset:
    if not image_paths:
        raise InputError(f"{directory}: the split has no images. Export the images together with the labels")
    label_paths = [_get_label_path(path) for path in image_paths]
    _validate_label_paths(image_paths, label_paths)
    # An empty label directory, or an empty class list, declares that all images are negatives.
    has_label_directory = label_paths[0].parent != image_paths[0].parent and label_paths[0].parent.is_dir()
    if parser.class_names and not has_label_directory and not any(path.is_file() for path in label_paths):
        raise InputError(f"{directory}: no image has a label file, such as {label_paths[0]}")
    videos = VideoGroups(directory)
    images = [
        LabeledImage.from_annotations(image_path, parser.read(label_path), videos.get_group(image_path))
        for image_path, label_path in zip(image_paths, label_paths, strict=True)
    ]
    return Dataset(directory.name, images, infer_class_mask(parser.class_names.values(), parser.table))


def _validate_label_paths(image_paths: list[Path], label_paths: list[Path]) -> None:
    """Reject a label file without an image, because its objects would silently count as background."""
    directories = {label.parent: image.parent for image, label in zip(image_paths, label_paths, strict=True)}
    for label_directory, image_directory in directories.items():
        # A list file selects some of a directory's images, so the comparison is with all of them.
        image_stems = {path.stem for path in image_directory.iterdir() if path.suffix != ".txt"}
        unmatched_paths = sorted(
            path
            for path in label_directory.glob("[!.]*.txt")
            if path.stem not in image_stems and LabelParser.is_label_file(path)
        )
        if unmatched_paths:
            raise InputError(
                f"{len(unmatched_paths)} label file(s) match no image in {image_directory}, such as "
                f"{unmatched_paths[0]}. The label file of NAME.jpg is NAME.txt: rename or remove them"
            )


def _parse_class_names(names: Any, yaml_path: Path) -> dict[int, str]:
    if isinstance(names, list):
        return {index: str(name) for index, name in enumerate(names)}
    if isinstance(names, dict) and all(key.isdecimal() for key in names):
        return {int(index): str(name) for index, name in names.items()}
    raise InputError(f"{yaml_path}: `names` must list the classes, or map their indices to names")


def _resolve_path(entry: str, root: str, description_path: Path) -> Path:
    """Return a path as written or, if it was written on another machine, its suffix under the dataset's directory."""
    directory = description_path.resolve().parent
    written_path = PurePosixPath(root.replace("\\", "/"), entry.replace("\\", "/"))
    parts = [part for part in written_path.parts if part not in ("/", "..")]
    # A bare `images` would no longer identify the split.
    min_part_count = 2 if parts[-1:] == ["images"] and entry.strip("./\\") != "images" else 1
    candidates = (directory.joinpath(*parts[start:]) for start in range(len(parts) - min_part_count + 1))
    relocated_path = next((candidate for candidate in candidates if candidate.exists()), None)
    literal_path = directory / written_path
    if not literal_path.exists():
        if relocated_path is None:
            raise InputError(f"{description_path}: {entry} does not exist, as written or under {directory}")
        return relocated_path
    is_outside = not literal_path.resolve().is_relative_to(directory)
    if relocated_path is not None and is_outside and not relocated_path.samefile(literal_path):
        raise InputError(
            f"{description_path}: {entry} is ambiguous between {literal_path.resolve()} and {relocated_path}. "
            "Write the absolute path"
        )
    return literal_path


def _list_split(path: Path, description_path: Path) -> list[Path]:
    """Return the images of a directory, or those that a text file lists."""
    if path.is_dir():
        return list_images(path)
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    return [_resolve_path(line, str(path.parent), description_path) for line in lines]


def _get_label_path(image_path: Path) -> Path:
    """Return the path in the `labels` directory that mirrors the nearest `images`, or else beside the image."""
    sibling_path = image_path.with_suffix(".txt")
    for directory in image_path.parents:
        if directory.name.casefold() == "images" and (label_directory := directory.with_name("labels")).is_dir():
            return label_directory / sibling_path.relative_to(directory)
    return sibling_path
