"""What the driver knows to be on record, what it cannot know, and whether the service agrees."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, computed_field

RECORDED_MODES = ("policy", "holdout")


@dataclass(eq=False, slots=True)
class Click:
    decision_id: str
    arm: str
    recorded: bool
    """Whether its decision is on record. If not, the service is to ignore it."""
    open_tries: int = 0
    """Tries that may have counted, and have had no outcome."""
    accepted: bool = False
    counted: bool = False


class Totals(BaseModel):
    driver: int
    service: int
    in_doubt: int
    """Sent, and may or may not be on record. The service may be ahead by at most this many."""


class Audit(BaseModel):
    decisions: Totals
    rewards: Totals
    differences: list[str]
    """Whatever the doubts do not explain."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def balanced(self) -> bool:
        return not self.differences

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exact(self) -> bool:
        return self.balanced and all(each.driver == each.service for each in (self.decisions, self.rewards))


@dataclass
class Books:
    decisions: Counter[str] = field(default_factory=Counter)
    rewards: Counter[str] = field(default_factory=Counter)
    decisions_in_doubt: int = 0
    """Degraded or unanswered. A write that got through may hold any arm, whatever the reply named."""
    _clicks_in_doubt: set[Click] = field(default_factory=set)
    _wrong_outcomes: Counter[str] = field(default_factory=Counter)

    def sending(self, click: Click) -> None:
        click.open_tries += 1
        if click.recorded and not click.counted:
            self._clicks_in_doubt.add(click)

    def answered(self, click: Click, outcome: str | None) -> None:
        """Close one try: with its outcome, or with None if it never reached the service."""
        click.open_tries -= 1
        if outcome in ("accepted", "duplicate") and click.recorded:
            if outcome == "accepted":
                self._wrong_outcomes["accepted a second time"] += click.accepted
                click.accepted = True
            self.rewards[click.arm] += not click.counted
            click.counted = True
        elif outcome not in (None, "expired") and (click.recorded or outcome != "ignored"):
            self._wrong_outcomes[f"wrongly answered `{outcome}`"] += 1
        if click.counted or not click.open_tries:
            self._clicks_in_doubt.discard(click)

    def audit(self, results: dict[str, Any]) -> Audit:
        """Against the experiment's results: in all, and arm by arm."""
        doubts = Counter(click.arm for click in self._clicks_in_doubt)
        decisions = Totals(
            driver=self.decisions.total(), service=results["decisions"], in_doubt=self.decisions_in_doubt
        )
        rewards = Totals(driver=self.rewards.total(), service=results["rewards"], in_doubt=doubts.total())
        rows = {row["arm"]: row for row in results["arms"]}
        checks = [
            ("decisions", decisions.service, decisions.driver, decisions.in_doubt),
            ("rewards", rewards.service, rewards.driver, rewards.in_doubt),
            ("reward_sum", results["reward_sum"], rewards.driver, rewards.in_doubt),
        ]
        for arm in sorted(rows.keys() | self.decisions.keys()):
            row = rows.get(arm, {})
            checks += [
                (f"decisions of {arm}", row.get("decisions", 0), self.decisions[arm], decisions.in_doubt),
                (f"rewards of {arm}", row.get("rewards", 0), self.rewards[arm], doubts[arm]),
            ]
        differences = [
            f"{what}: the service has {theirs:,.0f}, the driver {ours:,}"
            + (f" and {doubt:,} in doubt" if doubt else "")
            for what, theirs, ours, doubt in checks
            if not ours <= theirs <= ours + doubt
        ]
        differences += [f"rewards {what}: {count:,}" for what, count in (+self._wrong_outcomes).items()]
        return Audit(decisions=decisions, rewards=rewards, differences=differences)
