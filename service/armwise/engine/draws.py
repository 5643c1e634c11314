"""Fills proposals in from the policy's snapshot, many at a time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, cycle

import numpy as np

from armwise.engine.offers import Offers
from armwise.engine.proposal import Proposal
from armwise.engine.replica import View
from armwise_policies.snapshot import Ask

_ARMS_PER_ASK = 20_000
"""Bounds the table of draws that one ask may need."""


def draw(proposals: Sequence[Proposal], view: View, offers: Offers, rng: np.random.Generator) -> None:
    by_shape = defaultdict(list)
    for proposal in proposals:
        if not proposal.arms:
            by_shape[len(proposal.offer), proposal.count].append(proposal)
    policy = view.definition.settings.policy
    for (eligible, count), group in by_shape.items():
        offered = [proposal.offer for proposal in group]
        shared = offered.count(offered[0]) == len(offered)
        alike = shared and not policy.uses_context and not policy.journey
        step = len(group) if alike else _ARMS_PER_ASK // eligible
        for start in range(0, len(group), step):
            part = group[start : start + step]
            codes = offered[0] if shared else chain.from_iterable(offered[start : start + step])
            ask = Ask(
                offers.catalog.arms, np.fromiter(codes, np.int64).reshape(-1, eligible), len(part), count
            )
            if policy.uses_context:
                ask.contexts = [proposal.request.context for proposal in part]
            if policy.journey:
                ask.states = [proposal.request.state or "" for proposal in part]
            arms, probabilities, first_slot = view.snapshot.decide(ask, rng)
            drawn = zip(
                part, arms.tolist(), probabilities.tolist(), cycle(offers.chances(ask.offers, first_slot))
            )
            for proposal, *outcome in drawn:
                proposal.arms, proposal.probabilities, proposal.chances = outcome
