"""Lists the files of a directory."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort paths with 2 before 10."""
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path))


def list_files(directory: Path, is_leaf: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """Return the files in and below `directory` in natural order, without hidden ones such as macOS's `._` files.

    Symbolic links are followed, each directory once. One for which `is_leaf` is true is listed in place of its files.
    """
    paths = []
    visited_directories = {directory.resolve()}

    def visit(parent: Path) -> None:
        with os.scandir(parent) as entries:
            children = [(parent / entry.name, entry.is_dir()) for entry in entries if not entry.name.startswith(".")]
        for path, is_directory in sorted(children):
            if not is_directory or is_leaf(path):
                paths.append(path)
            elif (resolved := path.resolve()) not in visited_directories:
                visited_directories.add(resolved)
                visit(path)

    visit(directory)
    return sort_naturally(paths)
