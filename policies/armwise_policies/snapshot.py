"""A policy frozen for a moment: it states probabilities, and a decision is one draw from them.

The logged probability is therefore exact by construction, however the policy arrived at it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise_policies.arms import Arm
from armwise_policies.arrays import Floats, Ints, grown
from armwise_policies.fields import Features

DRAWS = 256
"""How many scores of each arm a sampling policy keeps."""
_REMEMBERED_OFFERS = 256
_KEPT_ARMS, _KEPT_OFFERS = 2_048, 10


@dataclass(slots=True)
class Ask:
    """Requests that offer equally many arms and want equally many back."""

    arms: Sequence[Arm]
    """What `offers` points into. From one ask to the next it only grows, or is another list altogether."""
    offers: Ints
    """(size, k): the eligible arms of each request. One row if they all share it."""
    size: int = 1
    count: int = 1
    contexts: Sequence[Features | None] | None = None
    """One for each request, given only to a policy that `uses_context`."""
    states: Sequence[str] | None = None
    """One for each request, given only to a `journey` policy."""

    @property
    def alike(self) -> bool:
        """Whether all requests face the same probabilities."""
        return len(self.offers) == 1 and self.contexts is None and self.states is None


class Choices(NamedTuple):
    arm: Ints
    """(size, count), pointing into `Ask.arms`."""
    probability: Floats
    """(size, count): of that arm landing in that slot."""
    first_slot: Floats
    """(size or 1, k): every eligible arm's probability of the first slot."""


class Snapshot(ABC):
    """Shares nothing that a later fold changes. Heavy work belongs in its making, not in its use."""

    states: Collection[str] = ()
    """The states of a journey that it knows."""

    def __init__(self) -> None:
        self._arms: Sequence[Arm] = ()
        self._remembered: dict[tuple[bytes, int], Any] = {}

    @abstractmethod
    def scores(self, ask: Ask) -> Floats:
        """(size or 1, k, draws): equally likely ways to rank the eligible arms, highest first."""

    def explore(self, eligible: int) -> float:
        """The share of decisions that ignore the scores and pick uniformly."""
        return 0.0

    def matching(self, ask: Ask) -> Floats:
        """(size or 1, k): in proportion to how often each arm has the top score. Ties share it."""
        scores = self.scores(ask)
        wins = np.packbits(scores == scores.max(axis=1, keepdims=True), axis=2)
        counts: Floats = np.bitwise_count(wins).sum(axis=2, dtype=np.float64)
        return counts

    def probabilities(self, ask: Ask) -> Floats:
        """(size or 1, k): each eligible arm's probability when one arm is asked for."""
        weights = self.matching(ask)
        return self._with_exploration(weights / weights.sum(axis=1, keepdims=True), ask)

    def slot_probabilities(self, ask: Ask, rng: np.random.Generator) -> Floats:
        """(size or 1, count, k): each eligible arm's probability of each slot."""
        if ask.count == 1:
            return self.probabilities(ask)[:, None]
        return self._remember(ask, lambda: self._rank(ask, rng))[1]

    def decide(self, ask: Ask, rng: np.random.Generator) -> Choices:
        return self._draw_one(ask, rng) if ask.count == 1 else self._draw_slate(ask, rng)

    def _draw_one(self, ask: Ask, rng: np.random.Generator) -> Choices:
        def prepare() -> tuple[Floats, Floats]:
            probabilities = self.probabilities(ask)
            edges = probabilities.cumsum(axis=1)
            return probabilities, edges / edges[:, -1:]

        probabilities, edges = self._remember(ask, prepare)
        luck = rng.random((ask.size, 1))
        if len(edges) == 1:
            place = edges[0].searchsorted(luck, side="right")
        else:
            place = (edges <= luck).sum(axis=1, keepdims=True)
        return Choices(_take(ask.offers, place), _take(probabilities, place), probabilities)

    def _draw_slate(self, ask: Ask, rng: np.random.Generator) -> Choices:
        eligible = ask.offers.shape[1]
        rankings, by_slot = self._remember(ask, lambda: self._rank(ask, rng))
        request = np.arange(ask.size) % len(rankings)
        place = rankings[request, rng.integers(rankings.shape[1], size=ask.size)]
        if (exploring := rng.random(ask.size) < self.explore(eligible)).any():
            place[exploring] = rng.random((exploring.sum(), eligible)).argsort(axis=1)[:, : ask.count]
        probability = by_slot[request[:, None], np.arange(ask.count), place]
        return Choices(_take(ask.offers, place), probability, by_slot[:, 0])

    def _rank(self, ask: Ask, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """The slate of each draw (rows, draws, count), and the probabilities (rows, count, k) they give."""
        scores = self.scores(ask).transpose(0, 2, 1)
        rows, draws, eligible = scores.shape
        if draws == 1:  # Fixed scores may tie, and a tie must not always go the same way.
            draws = 256 if rows == 1 else 32
            order: Ints = np.lexsort((rng.random((rows, draws, eligible)), -scores.repeat(draws, axis=1)))
        else:
            order = _highest_first(scores)
        rankings = order[:, :, : ask.count]
        cell = (np.arange(rows)[:, None, None] * ask.count + np.arange(ask.count)) * eligible + rankings
        counts = np.bincount(cell.ravel(), minlength=rows * ask.count * eligible)
        return rankings, self._with_exploration(counts.reshape(rows, ask.count, eligible) / draws, ask)

    def _with_exploration(self, shares: Floats, ask: Ask) -> Floats:
        eligible = ask.offers.shape[1]
        explore = self.explore(eligible)
        return shares * (1 - explore) + explore / eligible

    def _remember(self, ask: Ask, work: Callable[[], Any]) -> Any:
        if not ask.alike:
            return work()
        if ask.arms is not self._arms or len(self._remembered) > _REMEMBERED_OFFERS:
            self._arms, self._remembered = ask.arms, {}
        key = ask.offers.tobytes(), ask.count
        if key not in self._remembered:
            self._remembered[key] = work()
        return self._remembered[key]


def _highest_first(scores: Floats) -> Ints:
    """As `argsort(-scores)`, but three times as quick: each place is sorted in the last bits of its score."""
    keys = scores.copy(order="C").view(f"i{scores.itemsize}")
    keys ^= (keys >> (8 * keys.itemsize - 1)) & np.iinfo(keys.dtype).max  # They now sort as the scores do.
    places = np.arange(scores.shape[-1], dtype=keys.dtype)
    mask = 2 ** (len(places) - 1).bit_length() - 1
    keys &= ~mask
    keys |= places
    keys.sort()
    keys &= mask
    return keys[..., ::-1]


def _take(table: Any, place: Ints) -> Any:
    """Each request's entries from its own row of the table, or from the only row."""
    return table[0][place] if len(table) == 1 else table[np.arange(len(place))[:, None], place]


class PerArm:
    """Values that a snapshot works out for an arm when it is first offered, and keeps while there is room."""

    def __init__(self, work: Callable[[list[Arm]], Floats]) -> None:
        self._work = work
        self._arms: Sequence[Arm] = ()
        self._place = np.zeros(0, np.int64)  # 0 until worked out
        self._values: Floats = np.zeros(0)
        self._used = 1

    def __call__(self, ask: Ask) -> Floats:
        """(rows of offers, k, ...): the values of the offered arms."""
        if ask.arms is not self._arms:
            self._arms, self._place, self._used = ask.arms, np.zeros(0, np.int64), 1
        self._place = grown(self._place, len(ask.arms))
        places = self._place[ask.offers]
        if not places.all():
            if self._used > max(_KEPT_ARMS, _KEPT_OFFERS * ask.offers.shape[1]):
                self._place[:], places[:], self._used = 0, 0, 1
            self._add(np.unique(ask.offers[places == 0]))
            places = self._place[ask.offers]
        return self._values.take(places, axis=0)

    def _add(self, codes: Ints) -> None:
        values = self._work([self._arms[code] for code in codes.tolist()])
        start, self._used = self._used, self._used + len(codes)
        if start == 1:
            self._values = values[:0]
        if self._used > len(self._values):
            self._values = grown(self._values, self._used + start)
        self._values[start : self._used] = values
        self._place[codes] = np.arange(start, self._used)
