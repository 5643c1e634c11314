"""Fills proposals in from the policy's snapshot, many at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

import numpy as np

from armwise.engine.choosing.offers import Offers, as_codes
from armwise.engine.choosing.proposal import Proposal
from armwise.messages import ChooseRequest
from armwise.store.entries import Offer
from armwise_policies.policies.base import Policy
from armwise_policies.snapshot import Ask, Snapshot

_ARMS_PER_ASK = 4_000
"""Bounds the table of draws that one ask may need."""
_MOST_AHEAD = 256

Drawn = tuple[list[int], list[float], bytes]
"""Arms and probabilities by slot, and the compared arms' chances."""


class Draws:
    def __init__(self, offers: Offers, policy: Policy, rng: np.random.Generator) -> None:
        self._offers, self._rng = offers, rng
        self._uses_context, self._journey = policy.uses_context, policy.journey
        self._stock: list[Drawn] = []
        self._stock_for: tuple[Snapshot, Offer, int] | None = None
        self._ahead = self._since_pause = 0

    async def fill(self, proposals: Sequence[Proposal], snapshot: Snapshot) -> None:
        by_shape, self._since_pause = defaultdict(list), 0
        for proposal in proposals:
            if not proposal.arms:
                by_shape[len(proposal.offer), proposal.count].append(proposal)
        for (eligible, count), group in by_shape.items():
            offered = [proposal.offer for proposal in group]
            shared = offered.count(offered[0]) == len(offered)
            if shared and not self._uses_context and not self._journey:
                await self._pause_before(eligible)
                drawn = self._from_stock(snapshot, offered[0], count, len(group))
            else:
                drawn, step = [], _ARMS_PER_ASK // eligible
                for start in range(0, len(group), step):
                    requests = [proposal.request for proposal in group[start : start + step]]
                    await self._pause_before(eligible * len(requests))
                    some = offered[:1] if shared else offered[start : start + step]
                    drawn += self._draw(snapshot, some, count, len(requests), requests)
            for proposal, outcome in zip(group, drawn, strict=True):
                proposal.arms, proposal.probabilities, proposal.chances = outcome

    async def _pause_before(self, arms: int) -> None:
        """A large batch must not hold up other experiments."""
        self._since_pause += arms
        if self._since_pause > _ARMS_PER_ASK:
            self._since_pause = arms
            await asyncio.sleep(0)

    def _from_stock(self, snapshot: Snapshot, offer: Offer, count: int, size: int) -> list[Drawn]:
        """Draws for requests that are all alike are independent of them, and so can be made ahead.

        One draw costs about as much as a hundred, so more are made each time that the same ones run out.
        """
        if self._stock_for != (snapshot, offer, count):
            self._stock_for, self._stock, self._ahead = (snapshot, offer, count), [], 0
        if len(self._stock) < size:
            self._stock += self._draw(snapshot, [offer], count, size + self._ahead)
            self._ahead = min(32 + 2 * self._ahead, _MOST_AHEAD)
        drawn = self._stock[-size:]
        del self._stock[-size:]
        return drawn

    def _draw(
        self,
        snapshot: Snapshot,
        offered: list[Offer],
        count: int,
        size: int,
        requests: Sequence[ChooseRequest] = (),
    ) -> list[Drawn]:
        codes = as_codes(offered)
        ask = Ask(self._offers.catalog.arms, codes, size, count)
        if self._uses_context:
            ask.contexts = [request.context for request in requests]
        if self._journey:
            ask.states = [request.state or "" for request in requests]
        arms, probabilities, first_slot = snapshot.decide(ask, self._rng)
        return list(
            zip(arms.tolist(), probabilities.tolist(), cycle(self._offers.chances(codes, first_slot)))
        )
