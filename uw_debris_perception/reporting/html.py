"""Renders templates. All text is escaped, and a page's images are inside its file."""

import base64
from pathlib import Path

import jinja2

from uw_debris_perception.core.file_utils import write_atomically
from uw_debris_perception.perception.drawing import LABEL_COLORS
from uw_debris_perception.reporting.formatting import format_label, format_timestamp

LABEL_HEX_COLORS = {label: "#" + bytes(color[::-1]).hex() for label, color in LABEL_COLORS.items()}


def write_page(template: str, path: Path, **values: object) -> None:
    """Render a file in `templates/` with `values` to `path`, atomically."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["jpeg"] = lambda data: encode_data_uri("image/jpeg", data)
    environment.filters["words"] = format_label
    environment.filters["timestamp"] = format_timestamp
    with write_atomically(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(environment.get_template(template).generate(colors=LABEL_HEX_COLORS, **values))


def encode_data_uri(media_type: str, data: bytes) -> str:
    """Return a `data:` URI."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
