"""Matplotlib figures for pages. Matplotlib is slow to import, so the survey report draws its SVG itself."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uw_debris_perception.reporting.html import encode_data_uri


def create_axes(width: float, height: float) -> Axes:
    """Return the axes of a new figure, whose size is in inches."""
    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def encode_plot_uri(axes: Axes) -> str:
    """Return the figure of `axes` as an SVG `data:` URI."""
    file = io.BytesIO()
    axes.figure.savefig(file, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return encode_data_uri("image/svg+xml", file.getvalue())
