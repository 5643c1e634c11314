"""A summary as a picture: one panel for each case, one curve for each policy."""

from math import ceil, sqrt
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from armwise_lab.simulate.summary import CaseSummary, Summary


def plot(summary: Summary, path: Path) -> None:
    """The path's suffix picks the format."""
    across = ceil(sqrt(len(summary.cases)))
    down = ceil(len(summary.cases) / across)
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(5.5 * across + 1, 4 * down), layout="constrained")
        figure.suptitle(summary.scenario)
        for place, case in enumerate(summary.cases, start=1):
            _panel(figure.add_subplot(down, across, place), case)
        figure.savefig(path, dpi=120)


def _panel(axes: Axes, case: CaseSummary) -> None:
    for place, row in enumerate(case.policies):
        decisions, curve = np.linspace(0, row.decisions, len(row.curve)), np.array(row.curve)
        (line,) = axes.plot(decisions, curve, linestyle="-" if place < 10 else "--")
        low, high = curve - row.curve_margin, curve + row.curve_margin
        axes.fill_between(decisions, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(title=case.case, xlabel="decisions", ylabel=f"{case.measure}, mean of {case.runs:,} runs")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.margins(x=0)
    axes.legend(axes.lines, [row.policy for row in case.policies], fontsize="small", frameon=False)
