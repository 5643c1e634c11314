"""/choose for one experiment: propose from the snapshot, commit in groups, and answer whatever happens."""

from itertools import islice

from armwise.engine.choosing.allowance import Allowance
from armwise.engine.choosing.modes import Modes
from armwise.engine.choosing.proposal import Proposal
from armwise.engine.choosing.recorder import Recorder
from armwise.engine.choosing.sticky import Seating
from armwise.engine.learning.learner import Learner
from armwise.engine.learning.mirror import View
from armwise.engine.worker import Worker
from armwise.errors import Invalid, Problem, Unavailable
from armwise.group_commit import GroupCommit
from armwise.messages import ChooseRequest, Decision
from armwise.store.definitions import Stale
from armwise.store.shelf import Shelf

_REQUESTS_PER_WRITE = 1_024
_PARTS_PER_WRITE = 20_000
"""The arms and features that its requests name."""
_MAX_REFUSALS = 20

Requests = dict[int, ChooseRequest]
"""By their place in the group."""
Replies = dict[int, Decision | Problem]


class Chooser(GroupCommit[ChooseRequest, Decision | Problem]):
    def __init__(self, worker: Worker, shelf: Shelf, learner: Learner) -> None:
        super().__init__(self._answer)
        self._worker, self._shelf, self._learner = worker, shelf, learner
        self._recorder: Recorder | None = None
        self._allowance, self._others_wait = Allowance(shelf), False

    async def _answer(self, requests: list[ChooseRequest]) -> list[Decision | Problem]:
        """One write nearly always does it. What it leaves out, or the store refuses, goes round again."""
        waiting, refusals, most = dict(enumerate(requests)), 0, _REQUESTS_PER_WRITE
        replies: Replies = {}
        while waiting:
            if not refusals:
                self._allowance.begin_write(queued=self._others_wait)
            view = await self._learner.view()
            some = dict(islice(waiting.items(), most))
            if self._learner.trouble or refusals > _MAX_REFUSALS or self._allowance.used_up:
                answered = await self._attempt(some, view, degraded=True)
            else:
                answered = await self._attempt_with_store(some, view)
            refusals = 0 if answered else refusals + 1
            most = min(8 + 4 * len(answered), _REQUESTS_PER_WRITE) if answered else most
            replies |= answered
            for place in answered:
                del waiting[place]
            self._others_wait = bool(waiting or self._queue)
        return [replies[place] for place in range(len(requests))]

    async def _attempt_with_store(self, requests: Requests, view: View) -> Replies:
        try:
            try:
                return await self._attempt(requests, view, degraded=False)
            except Stale:
                await self._learner.reload()
        except Unavailable as error:
            self._learner.trouble = error
        return {}

    async def _attempt(self, requests: Requests, view: View, *, degraded: bool) -> Replies:
        """Even errors and pins go by the store, to hear that the settings behind them still hold."""
        seating = None
        if view.definition.settings.sticky and not degraded:
            seating = Seating(self._shelf, requests)
            await seating.look_up()
            if self._allowance.used_up:
                return {}
        if self._recorder is None or not self._recorder.serves(view):
            self._recorder = Recorder(self._shelf, view, self._worker.rng, self._recorder)
        recorder = self._recorder
        modes = Modes(view, recorder.offers, self._worker.rng, seating, degraded=degraded)
        proposals, replies = _propose(requests, modes, recorder, seating)
        await recorder.draws.fill(proposals, view.snapshot)
        recorded = [each for each in proposals if each.flags]
        if not degraded and not await recorder.record(recorded, seating):
            return {}
        if view.definition.settings.policy.journey:
            await recorder.link_steps(recorded, self._allowance.left)

        arms, counts = recorder.offers.catalog.arms, self._worker.metrics.modes
        for proposal in proposals:
            if not proposal.decision_id:
                proposal.decision_id = view.ids.off_the_record()
            replies[proposal.place] = proposal.decision(arms)
            counts[proposal.mode] += 1
        return replies


def _propose(
    requests: Requests, modes: Modes, recorder: Recorder, seating: Seating | None
) -> tuple[list[Proposal], Replies]:
    """Proposals for as many requests as fit in one write, and errors for the bad ones among them."""
    proposals, parts = [], 0
    errors: Replies = {}
    for place, request in requests.items():
        if seating and seating.must_wait(place):
            continue
        try:
            proposals.append(modes.propose(place, request))
        except Invalid as error:
            errors[place] = error
        else:
            if seating:
                seating.admit(proposals[-1])
        if request.arms or request.context:
            parts += len(request.arms or ()) + len(request.context or ())
            if parts > _PARTS_PER_WRITE or recorder.offers.full:
                break
    return proposals, errors
