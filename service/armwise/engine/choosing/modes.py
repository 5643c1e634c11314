"""Checks a request against its experiment, and settles how its arm is to be picked.

The first that applies wins: pinned, degraded, sticky, excluded, preview, holdout, policy.
No mode serves an arm that the request did not offer.
"""

import numpy as np

from armwise.engine.choosing.offers import Offers
from armwise.engine.choosing.proposal import Proposal
from armwise.engine.choosing.sticky import Returning, Seating
from armwise.engine.decision_ids import experiment_of
from armwise.engine.learning.mirror import View
from armwise.errors import Invalid, MissingUser
from armwise.messages import ChooseRequest
from armwise.store.entries import COULD_BE_HELD_OUT, HOLDOUT, RECORDED, SLATE
from armwise_policies.enrolment import Enrolment, enrol

_EVERYONE = Enrolment(takes_part=True, held_out=False)


class Modes:
    def __init__(
        self, view: View, offers: Offers, rng: np.random.Generator, seating: Seating | None, *, degraded: bool
    ) -> None:
        self._view, self._offers, self._rng, self._degraded = view, offers, rng, degraded
        self._settings = settings = view.definition.settings
        self._pin, self._sticky, self._journey = view.definition.pin, settings.sticky, settings.policy.journey
        self._returning = seating.returning if seating else {}
        self._split = settings.traffic < 1 or settings.holdout > 0

    def propose(self, place: int, request: ChooseRequest) -> Proposal:
        """Raises `Invalid`. A proposal that comes back without arms is for the policy to fill in."""
        proposal = Proposal(place, request, self._offers.offer(request.arms), request.count or 1)
        if proposal.count > 1:
            self._check_slate(proposal)
        if self._journey or request.state or request.after:
            self._place_in_journey(proposal)
        if self._sticky and request.user_id is None and request.record is not False:
            raise MissingUser("user_id: a sticky experiment needs one in each request")

        if self._pin and (code := self._offers.find(proposal.offer, self._pin)) is not None:
            proposal.fix("pinned", code)
        elif self._degraded:
            proposal.mode = "degraded"
            if self._sticky or self._enrolment(proposal) != _EVERYONE:
                proposal.fix("degraded", self._control(proposal))
        elif place in self._returning:
            self._welcome_back(proposal, self._returning[place])
        else:
            self._enrol(proposal)
            if request.state and proposal.flags:
                proposal.state = self._offers.state(request.state, self._view.snapshot.states)
        return proposal

    def _enrolment(self, proposal: Proposal) -> Enrolment:
        if not self._split:
            return _EVERYONE
        user_id, settings = proposal.request.user_id, self._settings
        drawn = enrol(user_id, settings, self._view.definition.secret, self._rng)
        if user_id or not proposal.after:
            return drawn
        before = proposal.after.flags  # With no user to go by, a journey goes on as it began.
        held_out = before & HOLDOUT > 0 if before & COULD_BE_HELD_OUT else drawn.held_out
        return Enrolment(settings.traffic == 1 or (settings.traffic > 0 and before > 0), held_out)

    def _enrol(self, proposal: Proposal) -> None:
        request, settings = proposal.request, self._settings
        takes_part, held_out = self._enrolment(proposal)
        if not takes_part:
            proposal.fix("excluded", self._control(proposal))
        elif request.record is False:
            proposal.mode = "preview"
        else:
            proposal.flags = RECORDED | SLATE if proposal.count > 1 else RECORDED
            if (
                settings.holdout
                and (code := self._offers.find(proposal.offer, settings.control_id)) is not None
            ):
                proposal.flags |= COULD_BE_HELD_OUT
                if held_out:
                    proposal.fix("holdout", code)
                    proposal.flags |= HOLDOUT
                    proposal.chances = self._offers.no_chances

    def _welcome_back(self, proposal: Proposal, user: Returning) -> None:
        if (code := self._offers.find(proposal.offer, user.arm)) is None:
            proposal.fix("excluded", self._control(proposal))
        else:
            proposal.mode, proposal.arms, proposal.probabilities = "sticky", [code], [user.record.probability]
            proposal.decision_id = self._view.ids.write(*user.record.address)

    def _control(self, proposal: Proposal) -> int:
        """The control, or the first arm offered where the control is not."""
        code = self._offers.find(proposal.offer, self._settings.control_id)
        return ord(proposal.offer[0]) if code is None else code

    def _check_slate(self, proposal: Proposal) -> None:
        if self._sticky or self._journey:
            kind = "sticky experiment" if self._sticky else "journey"
            raise Invalid(f"count: a {kind} serves one arm at a time; drop count")
        if proposal.count > len(proposal.offer):
            raise Invalid(f"count: it is {proposal.count}, but only {len(proposal.offer)} arms are offered")

    def _place_in_journey(self, proposal: Proposal) -> None:
        request = proposal.request
        if not self._journey:
            field = "state" if request.state else "after"
            raise Invalid(
                f"{field}: it needs a journey policy such as psrl, not {self._settings.policy.kind}"
            )
        if request.state is None:
            raise Invalid("state: a journey needs one in each request to /choose")
        if request.after is not None:
            proposal.after = self._view.ids.read(request.after)
            # An id from before the experiment was made again starts a new journey.
            if proposal.after is None and experiment_of(request.after) != request.experiment:
                raise Invalid("after: it is not a decision_id of this experiment")
