"""/choose for one experiment: propose from the snapshot, commit in groups, and answer whatever happens."""

from collections.abc import Sequence
from itertools import islice

from armwise.engine.draws import draw
from armwise.engine.learner import Learner
from armwise.engine.messages import ChooseRequest, Decision
from armwise.engine.modes import Modes
from armwise.engine.offers import Offers
from armwise.engine.proposal import Proposal
from armwise.engine.recording import link_steps, record
from armwise.engine.replica import View
from armwise.engine.sticky import Seating
from armwise.engine.worker import Worker
from armwise.errors import Invalid, Problem, Unavailable
from armwise.group_commit import GroupCommit
from armwise.store.definitions import Stale
from armwise.store.shelf import Shelf
from armwise.store.writer import Writer

_REQUESTS_PER_WRITE = 1_024
_ARMS_PER_WRITE = 50_000
_MAX_REFUSALS = 20

Replies = dict[int, Decision | Problem]
"""By the request's place in its group."""


class Chooser(GroupCommit[ChooseRequest, Decision | Problem]):
    def __init__(self, worker: Worker, shelf: Shelf, learner: Learner) -> None:
        super().__init__(self._answer)
        self._worker, self._shelf, self._learner = worker, shelf, learner
        self._pen: tuple[Writer, Offers] | None = None

    async def _answer(self, requests: list[ChooseRequest]) -> list[Decision | Problem]:
        waiting, replies, refusals = dict(enumerate(requests)), Replies(), 0
        while waiting:
            view = await self._learner.view()
            some = (
                dict(islice(waiting.items(), _REQUESTS_PER_WRITE))
                if len(waiting) > _REQUESTS_PER_WRITE
                else waiting
            )
            try:
                if self._learner.trouble or refusals > _MAX_REFUSALS:
                    answered = self._without_store(some, view)
                else:
                    answered = await self._with_store(some, view)
            except Unavailable as error:
                self._learner.trouble = error
                continue
            refusals = 0 if answered else refusals + 1
            replies |= answered
            waiting = (
                {}
                if len(replies) == len(requests)
                else {p: r for p, r in waiting.items() if p not in answered}
            )
        return [replies[place] for place in range(len(requests))]

    async def _with_store(self, requests: dict[int, ChooseRequest], view: View) -> Replies:
        """Answer as many as can go in one write. Even errors and pins wait to hear that the view holds."""
        settings = view.definition.settings
        seating = Seating(self._shelf) if settings.sticky else None
        if seating:
            await seating.look_up(requests)
        writer, offers = self._pen_for(view)
        proposals, replies = self._propose(requests, view, offers, seating, degraded=False)
        recorded = [proposal for proposal in proposals if proposal.flags]
        try:
            if not await record(recorded, writer, offers, view.ids, seating):
                return {}
        except Stale:
            await self._learner.refresh()
            return {}
        if settings.policy.journey:
            await link_steps(recorded, writer, self._shelf.marks)
        return self._reply(proposals, replies, view, offers)

    def _without_store(self, requests: dict[int, ChooseRequest], view: View) -> Replies:
        _, offers = self._pen_for(view)
        return self._reply(*self._propose(requests, view, offers, None, degraded=True), view, offers)

    def _propose(
        self,
        requests: dict[int, ChooseRequest],
        view: View,
        offers: Offers,
        seating: Seating | None,
        *,
        degraded: bool,
    ) -> tuple[list[Proposal], Replies]:
        propose = Modes(view, offers, self._worker.rng, degraded=degraded).propose
        returning = seating.returning if seating else {}
        proposals, errors, named = [], Replies(), 0
        for place, request in requests.items():
            if seating and not seating.admit(place, request):
                continue
            try:
                proposals.append(propose(place, request, returning))
            except Invalid as error:
                errors[place] = error
            if request.arms and ((named := named + len(request.arms)) > _ARMS_PER_WRITE or offers.full):
                break
        draw(proposals, view, offers, self._worker.rng)
        return proposals, errors

    def _reply(self, proposals: Sequence[Proposal], replies: Replies, view: View, offers: Offers) -> Replies:
        arms, modes = offers.catalog.arms, self._worker.metrics.modes
        for proposal in proposals:
            if not proposal.decision_id:
                proposal.decision_id = view.ids.off_the_record()
            replies[proposal.place] = proposal.decision(arms)
            modes[proposal.mode] += 1
        return replies

    def _pen_for(self, view: View) -> tuple[Writer, Offers]:
        """The present writer and its offers, which are replaced together."""
        writer, offers = self._pen or (None, None)
        if (
            writer
            and offers
            and writer.definition is view.definition
            and not writer.broken
            and not offers.full
        ):
            return writer, offers
        writer = Writer(
            self._shelf.link, self._shelf.keys, view.definition, writer.redis_ahead if writer else 0
        )
        self._shelf.catalogs.own = {writer.id: writer.catalog}
        self._pen = writer, Offers(writer.catalog, view.definition.settings)
        return self._pen
