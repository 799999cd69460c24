"""Precision-recall and F curves, a panel for each data set."""

import math
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from tf_rgbd_sod.evaluation.results import Result

# Publishers refuse Type 3 fonts, and a "$" in a name is not mathematics.
_STYLE = {"pdf.fonttype": 42, "text.parse_math": False, "font.size": 9, "axes.grid": True}
_DASHES = ("-", "--", "-.", ":")  # so that the lines differ in black and white too
_COLUMNS = 3


def save_figures(results: list[Result], folder: Path) -> list[Path]:
    """Writes each figure as PNG and PDF, and returns the PNGs."""
    paths = [folder / "pr_curves.png", folder / "f_curves.png"]
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        for path, is_pr in zip(paths, (True, False), strict=True):
            figure = _figure(results, is_pr)
            figure.savefig(path, dpi=200)
            figure.savefig(path.with_suffix(".pdf"))
    return paths


def _figure(results: list[Result], is_pr: bool) -> Figure:
    names = list(dict.fromkeys(result.benchmark.name for result in results))
    columns, rows = min(len(names), _COLUMNS), math.ceil(len(names) / _COLUMNS)
    figure = Figure((3.4 * columns, 3 * rows), layout="constrained")
    for index, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, index, title=name)
        shown = [result for result in results if result.benchmark.name == name]
        for order, result in enumerate(shown):
            x = result.curve("recall") if is_pr else np.arange(256)
            y = result.curve("precision" if is_pr else "f_curve")
            axes.plot(x, y, linestyle=_DASHES[order % len(_DASHES)], linewidth=1.3)
        axes.set(xlabel="Recall" if is_pr else "Threshold", xlim=(0, 1 if is_pr else 255))
        axes.set(ylabel="Precision" if is_pr else "F-measure", ylim=(None, 1))
        axes.grid(alpha=0.3)
        axes.legend(axes.lines, [result.method for result in shown], loc="lower center", fontsize=8)
    return figure
