"""Headline tests and a front page, with rates like those of the Upworthy archive, or taken from it."""

from typing import Any

from armwise_lab.simulate.bandit import DEFAULT, TEXTBOOK, BanditCase
from armwise_lab.simulate.case import Case, Request

CONDITIONS: dict[str, dict[str, Any]] = {
    "fast": {"feedback": {"delay": 1, "window": 10}},
    "slow": {"feedback": {"delay": 10, "window": 40}},
    "uploads": {"feedback": {"delay": 1, "window": 10, "every": 20}},
    "swing": {"feedback": {"delay": 3, "window": 15}, "change": {"swing": 0.6, "swing_periods": 100}},
}
_MEDIAN_RATE, _SPREAD, _SPREAD_WITHIN_A_TEST = 0.010, 0.73, 0.25
_POLICIES = {"textbook": TEXTBOOK, "thompson": DEFAULT}


def front_page(condition: str = "fast") -> dict[str, Any]:
    """The world of a front page under one of the `CONDITIONS`."""
    return {
        "arms": {"count": 20, "lognormal": (_MEDIAN_RATE, _SPREAD)},
        "periods": 1000,
        "traffic": 1000,
        "feedback": CONDITIONS[condition]["feedback"],
        "change": {"turnover": 1 / 200, **CONDITIONS[condition].get("change", {})},
    }


def frontpage(request: Request) -> list[Case]:
    """20 articles that come and go, clicked late: fast, slow, in uploads, or with a daily swing."""
    return [
        BanditCase.of(front_page(name), request, name=name, runs=6, policies=_POLICIES) for name in CONDITIONS
    ]


def headlines(request: Request) -> list[Case]:
    """A few headlines for one story and 50,000 readers, under the same four conditions."""
    if request.data:
        arms: dict[str, Any] = {"csv": str(request.data)}
    else:
        between_tests = (_SPREAD**2 - _SPREAD_WITHIN_A_TEST**2) ** 0.5
        arms = {"count": 4, "lognormal": (_MEDIAN_RATE, _SPREAD_WITHIN_A_TEST), "between_runs": between_tests}
    world = {"arms": arms, "periods": 100, "traffic": 500}
    return [
        BanditCase.of(world | condition, request, name=name, runs=80, policies=_POLICIES)
        for name, condition in CONDITIONS.items()
    ]


SCENARIOS = {"frontpage": frontpage, "headlines": headlines}
