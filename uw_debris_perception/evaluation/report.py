"""The HTML report of an evaluation."""

from pathlib import Path

import numpy as np

from uw_debris_perception.evaluation.comparison import ModelComparison
from uw_debris_perception.evaluation.evaluator import Evaluator
from uw_debris_perception.evaluation.matching import ANY_CLASS
from uw_debris_perception.evaluation.metrics import METRICS, compute_pr_curve
from uw_debris_perception.reporting.formatting import format_label
from uw_debris_perception.reporting.html import LABEL_HEX_COLORS, write_page
from uw_debris_perception.reporting.plots import create_axes, encode_plot_uri


def write_report(comparison: ModelComparison, losses: list[str], path: Path) -> None:
    """Write a self-contained page. `losses` describes what could not be read."""
    write_page(
        "evaluation.html",
        path,
        comparison=comparison,
        losses=losses,
        metric_titles=METRICS,
        plot_pr_curves=_plot_pr_curves,
        plot_confusion_matrix=_plot_confusion_matrix,
    )


def _plot_pr_curves(evaluator: Evaluator) -> str:
    axes = create_axes(5.2, 4)
    for name, matches in evaluator.matches.items():
        if matches.object_counts.any():
            precision, recall = compute_pr_curve(matches)
            axes.plot(
                recall,
                precision,
                color=LABEL_HEX_COLORS.get(name, "gray" if name == ANY_CLASS else None),
                label=format_label(name),
            )
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02), title="Precision and recall at IoU 0.5")
    if axes.lines:
        axes.legend(frameon=False)
    return encode_plot_uri(axes)


def _plot_confusion_matrix(evaluator: Evaluator) -> str:
    axes = create_axes(5.4, 4)
    fractions = evaluator.confusion_matrix / evaluator.confusion_matrix.sum(1, keepdims=True).clip(1)
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), fraction in list(np.ndenumerate(fractions))[:-1]:
        text = f"{fraction:.2f}\n({evaluator.confusion_matrix[row, column]})"
        axes.text(column, row, text, ha="center", va="center", color="white" if fraction > 0.55 else "black")
    names = [*(format_label(label).replace("-", "-\n") for label in evaluator.variant.labels), "background"]
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Detected as", ylabel="Labeled as", title="Confusion, as fractions of each row")
    return encode_plot_uri(axes)
