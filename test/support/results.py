"""Reads the commands' output files."""

import json


def read_detections(output_directory):
    return [json.loads(line) for line in (output_directory / "detections.jsonl").read_text().splitlines()]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
