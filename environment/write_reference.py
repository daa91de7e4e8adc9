"""Writes config/params.yaml and docs/parameters.md from the settings' definitions."""

import json
import textwrap
from pathlib import Path

from uw_debris_perception.core.settings import SettingDefinition
from uw_debris_perception.nodes.launch_settings import LaunchSettings
from uw_debris_perception.nodes.settings import NODE_SETTINGS, NodeSettings

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Written by environment/write_reference.py from the settings' definitions."
# The launch file derives these unless the parameter file sets them.
DERIVED_PARAMETERS = {"player": {"readers"}, "enhancer": {"model", "input_size"}}


def format_range(definition: SettingDefinition) -> str:
    return (
        "" if None in (definition.minimum, definition.maximum) else f"{definition.minimum:g} to {definition.maximum:g}"
    )


def format_default(definition: SettingDefinition) -> str:
    return "" if definition.default in (None, "") else json.dumps(definition.default)


def render_parameter_file() -> str:
    lines = ["# Every parameter at its default. Copy this file, and launch with params_file:=YOUR_COPY", f"# {NOTICE}"]
    shared_names = NodeSettings.model_fields.keys()
    for node, settings_class in NODE_SETTINGS.items():
        lines += ["", f"/**/{node}:", "  ros__parameters:"]
        derived_names = DERIVED_PARAMETERS.get(node, set())
        if node == "localizer":
            derived_names = NODE_SETTINGS["surveyor"].model_fields.keys() - shared_names
        for each in settings_class.get_definitions():
            comment = f"{each.description} {format_range(each) and f'From {format_range(each)}.'}"
            lines += textwrap.wrap(comment, 120, initial_indent="    # ", subsequent_indent="    # ")
            is_unset = each.default is None or each.name in derived_names
            value = "VALUE" if each.default is None else json.dumps(each.default)
            lines.append(f"    {'# ' * is_unset}{each.name}: {value}")
    return "\n".join(lines) + "\n"


def render_reference_page() -> str:
    lines = [
        f"<!-- {NOTICE} -->",
        "# Launch arguments and parameters",
        "",
        "## Launch arguments",
        "",
        "An argument with no default overrides the parameter file only when it is given.",
        "",
        "| Argument | Default | Meaning |",
        "|---|---|---|",
        *(
            f"| `{each.name}` | {format_default(each)} | {each.description} |"
            for each in LaunchSettings.get_definitions()
        ),
        "",
        "## Parameters",
        "",
        "A live parameter takes effect on the next frame. The others can be set only while the node is unconfigured.",
        "`uw-debris` takes the detector's and the surveyor's as options, with hyphens for underscores.",
    ]
    # Each definition is listed once, under all the nodes that have it.
    nodes_by_row: dict[str, list[str]] = {}
    for node, settings_class in NODE_SETTINGS.items():
        for each in settings_class.get_definitions():
            cells = f"`{each.name}`", format_default(each), format_range(each), "yes" * each.is_live, each.description
            nodes_by_row.setdefault(f"| {' | '.join(cells)} |", []).append(node)
    for nodes in dict.fromkeys(map(tuple, nodes_by_row.values())):
        title = "Every node" if len(nodes) == len(NODE_SETTINGS) else ", ".join(nodes)
        lines += ["", f"### {title}", "", "| Parameter | Default | Range | Live | Meaning |", "|---|---|---|---|---|"]
        lines += [row for row, row_nodes in nodes_by_row.items() if tuple(row_nodes) == nodes]
    return "\n".join(lines) + "\n"


FILES = {ROOT / "config/params.yaml": render_parameter_file, ROOT / "docs/parameters.md": render_reference_page}

if __name__ == "__main__":
    for path, render in FILES.items():
        path.write_text(render())
