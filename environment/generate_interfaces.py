"""Generates the interface packages that have no ROS wheel, into the running virtual environment."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PREFIX = Path(sys.prefix)
DEFINITION_DIRECTORIES = [ROOT / "uw_debris_perception/io/interfaces", ROOT / "environment/interfaces"]

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {dependencies})
  find_package(${{package}} REQUIRED)
endforeach()
# rclpy uses only the C type support, and the C++ one would take most of the build time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
rosidl_generate_interfaces({name} {files} DEPENDENCIES {dependencies})
ament_package()
"""
PACKAGE_XML = """<?xml version="1.0"?>
<package format="3">
  <name>{name}</name><version>0.0.0</version><description>Generated from field lists.</description>
  <maintainer email="nobody@example.invalid">Generated</maintainer><license>AGPL-3.0-only</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def repair_include_paths() -> None:
    """Replace the build machine's Python and NumPy header paths in the wheels' CMake files."""
    for path in PREFIX.glob("share/*/cmake/*rosidl_generator_pyExport.cmake"):
        text = re.sub(r'/opt/python/[^;"]*/numpy/[^;"]*', lambda _: np.get_include(), path.read_text())
        path.write_text(re.sub(r'/opt/python/[^;"]*', lambda _: sysconfig.get_path("include"), text))


def find_definitions() -> dict[str, dict[Path, Path]]:
    """Return each package's definition files, by their path inside the package."""
    packages: dict[str, dict[Path, Path]] = defaultdict(dict)
    for directory in DEFINITION_DIRECTORIES:
        for path in sorted(directory.glob("*/*/*")):
            packages[path.parents[1].name][path.relative_to(path.parents[1])] = path
    return packages


def generate_package(name: str, definitions: dict[Path, Path]) -> None:
    """Build and install one package, unless the same definitions are installed."""
    texts = {relative_path: path.read_text() for relative_path, path in definitions.items()}
    share_directory = PREFIX / "share" / name
    if (share_directory / "package.xml").exists() and all(
        (share_directory / path).exists() and (share_directory / path).read_text() == text
        for path, text in texts.items()
    ):
        return
    print(f"Generating {name}", file=sys.stderr)
    dependencies = " ".join(set(re.findall(r"(\w+)/", "".join(texts.values()))) - {name})
    with tempfile.TemporaryDirectory() as directory:
        for relative_path, path in definitions.items():
            Path(directory, relative_path.parent).mkdir(exist_ok=True)
            shutil.copy(path, directory / relative_path)
        cmake_lists = CMAKE_LISTS.format(name=name, dependencies=dependencies, files=" ".join(map(str, texts)))
        Path(directory, "CMakeLists.txt").write_text(cmake_lists)
        Path(directory, "package.xml").write_text(PACKAGE_XML.format(name=name))
        options = [f"-DCMAKE_{key}={PREFIX}" for key in ("INSTALL_PREFIX", "PREFIX_PATH")]
        options += [f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
        run_cmake(name, directory, "-GNinja", "-B", "build", *options)
        run_cmake(name, directory, "--build", "build", "--target", "install")


def run_cmake(name: str, directory: str, *arguments: str) -> None:
    """Run CMake for the package `name`, and exit with its output if it fails."""
    environment = os.environ | {"AMENT_PREFIX_PATH": str(PREFIX)}
    process = subprocess.run(["cmake", *arguments], cwd=directory, env=environment, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{process.stdout}{process.stderr}\nGenerating {name} failed. It requires g++ and Python's headers.")


if __name__ == "__main__":
    repair_include_paths()
    definitions_by_package = find_definitions()
    with ThreadPoolExecutor() as executor:  # No package here depends on another.
        list(executor.map(generate_package, definitions_by_package, definitions_by_package.values()))
