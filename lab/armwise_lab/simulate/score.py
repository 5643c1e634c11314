"""Judges a run against the true means."""

import numpy as np
from scipy import special

from armwise_lab.simulate.case import Outcome
from armwise_lab.simulate.world import Change, World
from armwise_policies.arrays import Floats, Ints

_CURVE_POINTS = 100
_ROUNDING = 1e-9


class Score:
    def __init__(self, world: World) -> None:
        self._world = world
        self._slots = np.array(world.slots)
        self._slot_rank = (-self._slots).argsort(kind="stable").argsort()
        self._decisions, self._regrets = [0], [0.0]
        self._mistakes = 0
        self._pulls: list[Ints] = []
        self._means: Floats = np.zeros(0)

    def add(self, shown: Ints, means: Floats) -> None:
        """Count what was `shown` (slots, arms) while the arms had these means."""
        order = (-means).argsort(kind="stable")
        gaps = means[order[self._slot_rank], None] - means
        epsilon = 0.05 * abs(means.max()) if self._world.epsilon is None else self._world.epsilon
        self._decisions.append(self._decisions[-1] + int(shown[0].sum()))
        self._regrets.append(self._regrets[-1] + self._slots @ (shown * gaps).sum(axis=1))
        self._mistakes += shown[gaps > epsilon * (1 + _ROUNDING)].sum()
        self._pulls.append(shown.sum(axis=0)[order])
        self._means = means

    def outcome(self) -> Outcome:
        total, pulls = self._decisions[-1], np.array(self._pulls)
        steps = np.linspace(0, total, min(total, _CURVE_POINTS) + 1)[1:]
        still = self._world.change == Change() and len(self._slots) == 1
        return Outcome(
            decisions=total,
            curve=np.interp(steps, self._decisions, self._regrets),
            mistakes=float(self._mistakes),
            shares=pulls.sum(axis=0) / pulls.sum(),
            bound=lai_robbins(self._world, self._means, total) if still else None,
            figures={"locked runs, %": 100.0 * self._locked(pulls)} if self._world.feedback.growth else {},
        )

    def _locked(self, pulls: Ints) -> bool:
        """Whether the best arms got under half of the last tenth."""
        late = pulls[np.array(self._decisions[1:]) > 0.9 * self._decisions[-1]].sum(axis=0)
        return bool(late[: len(self._slots)].sum() < late.sum() / 2)


def lai_robbins(world: World, means: Floats, decisions: int) -> float | None:
    """Σ Δ · ln T / KL over the worse arms: how regret must grow in the end (Lai and Robbins 1985)."""
    best, worse = means.max(), means[means < means.max()]
    if world.reward.kind == "binary":
        per_gap = 1 / (special.rel_entr(worse, best) + special.rel_entr(1 - worse, 1 - best))
    elif world.reward.kind == "normal":
        per_gap = 2 * world.reward.deviation**2 / (best - worse) ** 2
    else:
        return None
    return float((best - worse) @ per_gap * np.log(decisions))
