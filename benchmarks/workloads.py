"""The requests that the speed benchmark sends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any
from uuid import UUID

Body = dict[str, Any]


def arms(count: int) -> list[str]:
    return [f"arm-{number}" for number in range(count)]


def context(rng: Random, features: int) -> Body:
    """Half categories of 2 to 12 values, half numbers."""
    return {
        f"f{number}": f"v{rng.randrange(2 + number % 11)}" if number % 2 else round(rng.gauss(number, 3), 2)
        for number in range(features)
    }


def user(rng: Random) -> str:
    return str(UUID(int=rng.getrandbits(128)))


@dataclass
class Workload:
    title: str
    target: float | None = None
    """The least that it should reach, as a multiple of the empty route's rate."""
    settings: Body = field(default_factory=dict)
    fields: Callable[[Random], Body] = lambda rng: {}
    """What a /choose request has beside its experiment."""
    route: str = "/choose"
    batch: int = 1
    connections: int = 64
    listed: int = 20
    experiments: int = 1
    history: int = 20_000
    """Decisions that are made beforehand, so that the policy has real posteriors to work from."""
    fresh: bool = False
    """No request may be sent twice."""
    returning: bool = False
    """Each request is sent once before the clock starts."""
    follows: bool = False
    """Each request is the next step of a journey."""

    def names(self) -> list[str]:
        return [f"speed-{number}" for number in range(self.experiments)]

    def requests(self, count: int, rng: Random) -> Iterator[Body]:
        names = self.names()
        return ({"experiment": rng.choice(names), **self.fields(rng)} for _ in range(count))


def _named(offered: int, live: int, **more: Any) -> Callable[[Random], Body]:
    pool = arms(live)
    return lambda rng: {"arms": rng.sample(pool, offered), **more}


def _reader(features: int, **more: Any) -> Callable[[Random], Body]:
    return lambda rng: {"context": context(rng, features), **more}


def _front_page(offered: int, live: int) -> Callable[[Random], Body]:
    """The whole news case: a reader, some of the live articles with their features, and five slots."""
    pool = [{"id": arm, "features": context(Random(arm), 3)} for arm in arms(live)]
    return lambda rng: {"arms": rng.sample(pool, offered), "context": context(rng, 10), "count": 5}


def _state(states: int) -> Callable[[Random], Body]:
    return lambda rng: {"state": f"state-{rng.randrange(states)}"}


def _visitor(rng: Random) -> Body:
    return {"user_id": user(rng)}


_STICKY = {"sticky": True}
_REVENUE = {"sticky": True, "reward": {"kind": "numeric"}}
_CONTEXTUAL = {"policy": {"kind": "contextual_thompson"}}
_JOURNEY = {"policy": {"kind": "psrl"}}

USUAL = {
    "choose": Workload("/choose", 2),
    "settling": Workload("/choose while as many windows close", settings={"reward": {"window_seconds": 1}}),
    "named": Workload("/choose, 20 of 100 arms named", 1.5, fields=_named(20, 100), listed=0),
    "reward": Workload("/reward", 1.5, route="/reward", fresh=True),
    "reward-user": Workload("/reward by user, numeric", None, _REVENUE, _visitor, "/reward", fresh=True),
    "reward-slate": Workload(
        "/reward for a slate with 10 features", None, _CONTEXTUAL, _reader(10, count=5), "/reward", fresh=True
    ),
    "choose-batch": Workload("/choose/batch of 100", 10, batch=100),
    "reward-batch": Workload("/reward/batch of 100", 10, route="/reward", batch=100, fresh=True),
    "sticky-new": Workload("Sticky, new users", 1.5, _STICKY, _visitor, fresh=True),
    "sticky-returning": Workload("Sticky, returning users", 1.5, _STICKY, _visitor, returning=True),
    "learn": Workload("/choose with `goal: learn` and a holdout", settings={"goal": "learn", "holdout": 0.1}),
    "context": Workload("Context of 10 features", 1, _CONTEXTUAL, _reader(10)),
    "slate": Workload("Slates of 5", 1.5, fields=lambda rng: {"count": 5}),
    "named-slate": Workload("Slates of 5, 20 of 100 arms named", fields=_named(20, 100, count=5), listed=0),
    "context-slate": Workload("Slates of 5 with 10 features", None, _CONTEXTUAL, _reader(10, count=5)),
    "front-page": Workload(
        "… and 20 of 50 arms named with 3 features each", None, _CONTEXTUAL, _front_page(20, 50), listed=0
    ),
    "journey": Workload("Journey of 50 states", 1, _JOURNEY, _state(50), fresh=True, follows=True),
    "spread": Workload("/choose over 100 experiments", experiments=100),
    "ofrep": Workload("OFREP, sticky", None, _STICKY, _visitor, route="/ofrep", returning=True),
}

TENFOLD = {
    "arms-200": Workload("/choose, 200 arms", listed=200),
    "arms-1000": Workload("/choose, 1,000 arms", listed=1_000),
    "long-log": Workload("/choose, a million open windows", history=1_000_000),
    "long-log-reward": Workload(
        "/reward, a million open windows", route="/reward", history=1_000_000, fresh=True
    ),
    "named-200": Workload("/choose, 200 of 1,000 arms named", fields=_named(200, 1_000), listed=0),
    "named-10000": Workload("/choose, 20 of 10,000 arms named", fields=_named(20, 10_000), listed=0),
    "choose-batch-1000": Workload("/choose/batch of 1,000", batch=1_000, connections=16),
    "reward-batch-1000": Workload(
        "/reward/batch of 1,000", route="/reward", batch=1_000, connections=16, fresh=True
    ),
    "context-100": Workload("Context of 100 features", None, _CONTEXTUAL, _reader(100)),
    "context-200-arms": Workload(
        "Context of 10 features, 200 arms", None, _CONTEXTUAL, _reader(10), listed=200
    ),
    "slate-50": Workload("Slates of 50 from 200 arms", fields=lambda rng: {"count": 50}, listed=200),
    "journey-500": Workload("Journey of 500 states", None, _JOURNEY, _state(500), fresh=True, follows=True),
    "spread-1000": Workload("/choose over 1,000 experiments", experiments=1_000),
}
