"""The examples that bandits are taught with, and the experiments of Chapelle and Li (2011)."""

from math import expm1

from armwise_lab.simulate.bandit import DEFAULT, TEXTBOOK, BanditCase
from armwise_lab.simulate.case import Case, Request, policy

_BOTH = {"textbook": TEXTBOOK, "thompson": DEFAULT}


def broken_toes(request: Request) -> list[Case]:
    """Three treatments that heal 95%, 90% and 10% of the time, with every classic policy."""
    policies = _BOTH | {
        "greedy": policy("greedy"),
        "optimistic greedy": policy("greedy", optimistic_start=1),
        "epsilon_greedy": policy("epsilon_greedy"),
        "ucb": policy("ucb"),
        "bayes_ucb": policy("bayes_ucb", posterior="beta"),
    }
    world = {"periods": 200, "traffic": 1, "epsilon": 0.05}
    arms = {"toes": {"means": [0.95, 0.90, 0.10]}, "uniform-prior": {"count": 3, "beta": (1, 1)}}
    return [
        BanditCase.of({"arms": each, **world}, request, name=name, runs=30, policies=policies)
        for name, each in arms.items()
    ]


def five_gaussians(request: Request) -> list[Case]:
    """Five close means under unit noise, until the rewards add up to 800."""
    policies = {
        "textbook": policy("thompson", posterior="gaussian", prior_mean=1),
        "thompson": DEFAULT,
        "greedy": policy("greedy"),
        **{f"epsilon {e}": policy("epsilon_greedy", epsilon=e) for e in (0.2, 0.4, 0.6, 0.8)},
        **{f"ucb {c}": policy("ucb", c=c) for c in (0.2, 0.4, 0.6)},
    }
    world = {
        "arms": {"means": [2.2, 2.1, 2.3, 2.5, 2.4]},
        "reward": {"kind": "normal", "lowest": 0},
        "periods": 500,
        "traffic": 1,
        "stop_at_reward": 800,
    }
    return [BanditCase.of(world, request, name="five-gaussians", runs=30, policies=policies)]


def delay_table(request: Request) -> list[Case]:
    """Ten arms that come and go, with feedback every δ decisions."""
    return [
        BanditCase.of(
            {
                "arms": {"count": 10, "beta": (4, 4)},
                "periods": 1000,
                "traffic": delta,
                "change": {"turnover": -expm1(-delta * 0.001 / 10)},
            },
            request,
            name=f"delta-{delta}",
            runs=3,
            policies=_BOTH | {"ucb": policy("ucb")},
        )
        for delta in (1, 3, 10, 32, 100, 316, 1000)
    ]


def long_run(request: Request) -> list[Case]:
    """One arm at 50% among nine at 48%, for ten million decisions: does a policy lock onto a wrong one?"""
    world = {
        "arms": {"means": [0.5] + [0.48] * 9},
        "periods": 100_000,
        "traffic": 100,
        "feedback": {"growth": 0.01},
        "epsilon": 0.01,
    }
    return [BanditCase.of(world, request, name="long-run", runs=30, policies=_BOTH)]


def revenue(request: Request) -> list[Case]:
    """Five offers that about 2% buy, for log-normal amounts, against Thompson told the true variance."""
    rate, amount, deviation = 0.02, 50, 1
    variance = rate * amount**2 * (expm1(deviation**2) + 1 - rate)
    world = {
        "arms": {"count": 5, "lognormal": (rate, 0.2)},
        "reward": {"kind": "revenue", "amount": amount, "deviation": deviation, "amount_spread": 0.2},
        "periods": 200,
        "traffic": 500,
    }
    policies = {
        "textbook": policy("thompson", posterior="gaussian", noise_variance=variance),
        "thompson": DEFAULT,
    }
    return [BanditCase.of(world, request, name="revenue", runs=100, policies=policies)]


SCENARIOS = {
    "broken-toes": broken_toes,
    "five-gaussians": five_gaussians,
    "delay-table": delay_table,
    "long-run": long_run,
    "revenue": revenue,
}
