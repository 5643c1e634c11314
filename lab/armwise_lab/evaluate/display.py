"""A report as a table for the terminal."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from armwise_lab.evaluate.estimators import Estimate
from armwise_lab.evaluate.report import Report

_LABELS = {"ips": "IPS", "self_normalised": "self-normalised", "doubly_robust": "doubly robust"}


def show(report: Report, console: Console) -> None:
    figures = (
        Column(title, justify="right", no_wrap=True) for title in ("reward", "95% interval", "worth rows")
    )
    table = Table(Column("policy", overflow="fold"), Column("estimator", no_wrap=True), *figures)
    table.title = f"Mean reward over {report.rows:,} rows and {report.arms:,} arms"
    table.add_row("as logged", "mean", *_cells(report.logged), f"{report.rows:,}", end_section=True)
    notes = list(report.notes)
    for judged in report.policies:
        name = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in judged.policy)
        for line, (estimator, estimate) in enumerate(judged.estimates.items()):
            size = judged.replay_rows if estimator == "replay" else judged.effective_sample_size
            label = _LABELS.get(estimator, estimator)
            table.add_row(Text("" if line else name), label, *_cells(estimate), f"{size:,.0f}")
        if judged.unsupported:
            table.add_row(Text(name), "no estimate", "", "", f"{judged.effective_sample_size:,.0f}")
            notes.append(f"No estimate for {name}. {judged.unsupported}")
        if judged.warning:
            notes.append(f"The intervals for {name} are widened. {judged.warning}")
        if judged.estimates and judged.rows < report.rows:
            notes.append(
                f"The figures for {name} are over the {judged.rows:,} rows in which it was eligible."
            )
        table.add_section()
    console.print(table)
    for note in notes:
        console.print(Text(note))


def _cells(estimate: Estimate) -> tuple[str, str]:
    low, high = estimate.interval
    return f"{estimate.estimate:.5g}", f"{low:.4g} to {high:.4g}"
