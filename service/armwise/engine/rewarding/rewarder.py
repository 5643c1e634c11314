"""/reward for one experiment: find each decision, check the reward, and mark them in groups."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

from armwise.engine.learning.learner import Learner
from armwise.engine.learning.mirror import Lost, View
from armwise.engine.rewarding.targets import Targets
from armwise.engine.worker import Worker
from armwise.errors import Invalid, Unavailable
from armwise.group_commit import GROUP_SIZE, GroupCommit
from armwise.messages import Receipt, RewardRequest
from armwise.store.connection.link import Purpose
from armwise.store.definitions import Stale
from armwise.store.entries import STEP, Address
from armwise.store.marks import Mark
from armwise.store.shelf import Shelf
from armwise_policies.events import FINAL
from armwise_policies.settings import Settings

RECEIPTS: dict[str, Receipt] = {
    "accepted": {"outcome": "accepted"},
    "duplicate": {"outcome": "duplicate"},
    "ignored": {"outcome": "ignored"},
    "unknown": {"outcome": "unknown", "detail": "decision_id or user_id: there is no such decision or user"},
    "conflict": {
        "outcome": "conflict",
        "detail": "value: this reward was counted with another; give each reward its own reward_id",
    },
    "expired": {
        "outcome": "expired",
        "detail": "decision_id: its window has closed; an earlier try may have counted",
    },
}


class Rewarder(GroupCommit[RewardRequest, Receipt]):
    def __init__(self, worker: Worker, shelf: Shelf, learner: Learner) -> None:
        super().__init__(self._answer)
        self._worker, self._shelf, self._learner = worker, shelf, learner

    async def _answer(self, requests: list[RewardRequest]) -> list[Receipt]:
        receipts: list[Receipt] = []
        try:
            while some := requests[len(receipts) : len(receipts) + GROUP_SIZE]:
                view = await self._learner.view()
                if isinstance(self._learner.trouble, Lost):
                    await self._learner.reload()  # `unknown` is final, so it must not rest on an old look.
                    continue
                if self._learner.trouble:
                    raise self._learner.trouble.with_traceback(None)
                try:
                    receipts += await self._mark_all(some, view)
                except Stale:
                    await self._learner.reload()
        except Lost:
            receipts += [RECEIPTS["unknown"]] * (len(requests) - len(receipts))
        except Unavailable as error:
            self.fail_waiting(error)
            raise
        return receipts

    async def _mark_all(self, requests: Sequence[RewardRequest], view: View) -> list[Receipt]:
        settings, targets = view.definition.settings, Targets(self._shelf, view, self._worker.rng)
        await targets.find(requests)
        receipts, marks, endings = [RECEIPTS["unknown"]] * len(requests), {}, []
        for place, (request, address) in enumerate(zip(requests, targets.addresses, strict=True)):
            try:
                if request.decision_id is None and not settings.sticky:
                    raise Invalid("decision_id: it is needed, as user_id can stand in only when sticky")
                if address and address.flags:
                    marks[place] = _mark(request, address, targets, settings)
                    if request.final and marks[place].metric != STEP:
                        endings.append(_ending(address))
                elif address:
                    receipts[place] = RECEIPTS["ignored"]
            except Invalid as error:
                receipts[place] = {"outcome": "invalid", "detail": str(error)}
        if targets.superseded:
            marks |= await self._counted_before_login(marks, targets.superseded)

        version = view.definition.version
        outcomes = await self._shelf.marks.write(version, [*marks.values(), *endings], Purpose.REWARDS)
        for place, outcome in zip(marks, outcomes, strict=False):
            receipts[place] = RECEIPTS[outcome]
        self._learner.wake()
        if unknown := targets.addresses.count(None):
            with suppress(Unavailable):
                await self._shelf.marks.count_unknown(unknown)
        return receipts

    async def _counted_before_login(
        self, marks: dict[int, Mark], superseded: list[tuple[int, Address]]
    ) -> dict[int, Mark]:
        """A reward that is sent again must go to the decision that it went to the first time."""
        then = [(place, marks[place]._replace(address=at)) for place, at in superseded if place in marks]
        return dict(compress(then, await self._shelf.marks.counted([mark for _, mark in then])))


def _mark(request: RewardRequest, address: Address, targets: Targets, settings: Settings) -> Mark:
    name, value = request.metric or "", 1.0 if request.value is None else request.value
    if (metric := settings.metric(name)) is None:
        known = ", ".join(settings.metrics) or "none"
        raise Invalid(f"metric: {name!r} is not among the experiment's metrics ({known})")
    address, slot = targets.slot(address, request.arm)
    if request.final:
        if not (address.state or settings.policy.journey):
            raise Invalid("final: it ends a journey, and this decision is not part of one")
        if value == 0 and request.reward_id is None:
            return _ending(address)
    if metric.kind == "numeric":
        return Mark(address, slot, name, value, request.reward_id or "")
    if value != 1 and value != 0:
        raise Invalid('value: a binary reward is 0 or 1; for amounts, set its kind to "numeric"')
    return Mark(address, slot, name, int(value))


def _ending(address: Address) -> Mark:
    return Mark(address, 0, STEP, [FINAL, None, None])
