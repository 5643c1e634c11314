"""A summary as tables for the terminal."""

from collections.abc import Callable

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from armwise_lab.simulate.summary import CaseSummary, PolicySummary

_SHARES_SHOWN = 3


def table(case: CaseSummary) -> Table:
    bayesian = case.policies[0].bayesian_regret is not None
    columns: dict[str, Callable[[PolicySummary], str]] = {
        "Bayesian regret" if bayesian else case.measure: lambda row: _number(row.mean),
        "95% interval": lambda row: f"± {_number(row.interval[1] - row.mean)}" if row.interval else "",
        "vs first": lambda row: "" if row.share_of_first is None else f"{row.share_of_first:.2f}",
        "worst 1%": lambda row: _number(row.worst_percent),
        "PAC mistakes": lambda row: _number(row.pac_mistakes),
        "% of pulls, best first": lambda row: _shares(row.pull_shares or []),
    }
    cells = {name: [cell(row) for row in case.policies] for name, cell in columns.items()}
    for name in dict.fromkeys(name for row in case.policies for name in row.figures):
        cells[name] = [_number(row.figures.get(name)) for row in case.policies]
    cells = {name: column for name, column in cells.items() if any(column)}

    bound = case.lai_robbins_bound
    remarks = case.data, "" if bound is None else f"Lai–Robbins bound (asymptotic): {_number(bound)}"
    drawn = Table(
        title=Text(f"{case.case}: {case.runs:,} × {case.policies[0].decisions:,.0f} decisions", "bold"),
        caption=Text("\n".join(filter(None, remarks)), "table.caption"),
        title_justify="left",
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    drawn.add_column("policy", overflow="fold")
    for name, column in cells.items():
        width = max(map(len, [*column, *name.split()]))
        drawn.add_column(name, justify="right", width=width)
    for row, *values in zip(case.policies, *cells.values(), strict=True):
        drawn.add_row(Text(row.policy), *values)
    return drawn


def _number(value: float | None) -> str:
    if value is None:
        return ""
    if 100 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def _shares(shares: list[float]) -> str:
    return " ".join(f"{share:2.0f}" for share in 100 * np.array(shares[:_SHARES_SHOWN]))
