"""A report for the terminal."""

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from armwise_lab.loadtest.books import Audit
from armwise_lab.loadtest.report import PERCENTILES, Report

_DIFFERENCES_SHOWN = 8
_LIMITS = {
    None: "not the limit",
    "cpu": "THE LIMIT: its core was full. Try --batch, or several drivers",
    "timers": "THE LIMIT on latency: it woke late for its own requests. Give it a core of its own",
    "connections": "THE LIMIT: all connections were in use while the service had room. Raise --connections",
}


def display(report: Report) -> Group:
    verdict = [Text(f"Failed: {failure}", "bold red") for failure in report.failures]
    if report.interrupted:
        verdict.append(Text("Interrupted.", "bold yellow"))
    return Group(_latencies(report), _facts(report), Text(), *verdict or [Text("Passed.", "bold green")])


def _latencies(report: Report) -> Table:
    table = Table("latency, ms", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in (*PERCENTILES, "requests"):
        table.add_column(name, justify="right")
    for name, route in (("choose", report.choose), ("reward", report.reward)):
        table.add_row(name, *[f"{ms:,.2f}" for ms in route.latency_ms.values()], f"{route.requests:,}")
    return table


def _facts(report: Report) -> Table:
    planned = f"{report.planned_rate:,.10g} planned" if report.planned_rate else "flat out"
    regret = report.regret
    errors = [
        f"{name}: {_counts(route.errors)}"
        for name, route in (("choose", report.choose), ("reward", report.reward))
        if route.errors
    ]
    facts = {
        "Throughput": f"{report.throughput:,.0f} decisions a second for {report.seconds:.1f} s ({planned})",
        "Decisions": _counts(report.choose.answers),
        "Rewards": _counts(report.reward.answers),
        "Errors": "\n".join([f"{report.error_share:.2%}", *errors]) if errors else "none",
        "Regret": f"{regret.clicks:,.0f} clicks"
        + ("" if regret.share is None else f", {regret.share:.1%} of an even split's"),
        "Driver": f"{_LIMITS[report.driver.limit]} ({report.driver.cpu:.0%} of a core)",
        "Books": "\n".join(_books(report.books)) if report.books else "not checked",
    }
    table = Table.grid(padding=(0, 2))
    for name, fact in facts.items():
        table.add_row(Text(f" {name}", "bold"), Text(fact))
    return table


def _books(audit: Audit) -> list[str]:
    if not audit.balanced:
        lines = ["DIFFERENT", *audit.differences[:_DIFFERENCES_SHOWN]]
    else:
        state = "equal" if audit.exact else "equal but for what is in doubt"
        lines = [f"{state}: {audit.decisions.driver:,} decisions, {audit.rewards.driver:,} rewards"]
    for what, totals in (
        ("degraded or unanswered decisions", audit.decisions),
        ("unanswered rewards", audit.rewards),
    ):
        if totals.in_doubt:
            found = f"; {totals.service - totals.driver:,} of them are" if audit.balanced else ""
            lines.append(f"{totals.in_doubt:,} {what} may or may not be on record{found}")
    return lines


def _counts(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{count:,} {name}" for name, count in ranked) or "none"
