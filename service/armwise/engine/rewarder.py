"""/reward for one experiment: find each decision, check the reward, and mark them in groups."""

from collections.abc import Sequence
from contextlib import suppress

from armwise.engine.learner import Learner
from armwise.engine.messages import Receipt, RewardRequest
from armwise.engine.replica import Lost, View
from armwise.engine.worker import Worker
from armwise.errors import Invalid, Unavailable
from armwise.group_commit import GROUP_SIZE, GroupCommit
from armwise.store.definitions import Stale
from armwise.store.entries import SLATE, STEP, Address, DecisionBlock
from armwise.store.link import Purpose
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

Shown = dict[Address, list[tuple[str, int]]]
"""The id and the code of each arm of a decision, by slot."""


class Rewarder(GroupCommit[RewardRequest, Receipt]):
    def __init__(self, worker: Worker, shelf: Shelf, learner: Learner) -> None:
        super().__init__(self._answer)
        self._worker, self._shelf, self._learner = worker, shelf, learner

    async def _answer(self, requests: list[RewardRequest]) -> list[Receipt]:
        receipts: list[Receipt] = []
        try:
            while some := requests[len(receipts) : len(receipts) + GROUP_SIZE]:
                view = await self._learner.view()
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
        settings = view.definition.settings
        addresses = await self._locate(requests, view)
        shown = await self._shown(
            [at for at, each in zip(addresses, requests, strict=True) if each.arm and at and at.flags]
        )
        receipts, marks, places, endings = [RECEIPTS["unknown"]] * len(requests), [], [], []
        for place, (request, address) in enumerate(zip(requests, addresses, strict=True)):
            try:
                if request.decision_id is None and not settings.sticky:
                    raise Invalid("decision_id: it is needed, as user_id can stand in only when sticky")
                if address is None:
                    continue
                if not address.flags:
                    receipts[place] = RECEIPTS["ignored"]
                    continue
                marks.append(_mark(request, address, settings, shown))
                places.append(place)
                if request.final:
                    endings.append(Mark(address, 0, STEP, [FINAL, None, None]))
            except Invalid as error:
                receipts[place] = {"outcome": "invalid", "detail": str(error)}
        outcomes = await self._shelf.marks.write(view.definition.version, marks + endings, Purpose.REWARDS)
        for place, outcome in zip(places, outcomes, strict=False):
            receipts[place] = RECEIPTS[outcome]
        self._learner.wake()
        if unknown := addresses.count(None):
            with suppress(Unavailable):
                await self._shelf.marks.count_unknown(unknown)
        return receipts

    async def _locate(self, requests: Sequence[RewardRequest], view: View) -> list[Address | None]:
        users = [request.user_id for request in requests if request.decision_id is None and request.user_id]
        found = await self._shelf.users.find(users, Purpose.REWARDS)
        by_user: dict[str | None, Address] = {user: record.address for user, record in found.items()}
        read = view.ids.read
        return [
            read(each.decision_id) if each.decision_id else by_user.get(each.user_id) for each in requests
        ]

    async def _shown(self, addresses: Sequence[Address]) -> Shown:
        """What these decisions showed. One that the store no longer has is left out."""
        if not addresses:
            return {}
        payloads = await self._shelf.log.blocks(
            [at.tick for at in addresses if at.flags & SLATE], Purpose.REWARDS
        )
        blocks = {tick: DecisionBlock.unpack(payload) for tick, payload in payloads.items()}
        codes = {at: [at.arm] for at in addresses if not at.flags & SLATE}
        codes |= {
            at: blocks[at.tick].slate(at.number)
            for at in addresses
            if at.flags & SLATE and at.tick in blocks and blocks[at.tick].writer == at.writer
        }
        needed = [at._replace(arm=max(slate)) for at, slate in codes.items()]
        catalogs = await self._shelf.catalogs.covering(needed, Purpose.REWARDS)
        return {
            at: [(arms[code].id, code) for code in slate]
            for at, slate in codes.items()
            if max(slate) < len(arms := catalogs[at.writer].arms)
        }


def _mark(request: RewardRequest, address: Address, settings: Settings, shown: Shown) -> Mark:
    metric = settings.metrics.get(request.metric) if request.metric else settings.reward
    if metric is None:
        known = ", ".join(settings.metrics) or "none"
        raise Invalid(f"metric: {request.metric!r} is not among the experiment's metrics ({known})")
    value = 1.0 if request.value is None else request.value
    binary = metric.kind == "binary"
    if binary and value != 1 and value != 0:
        raise Invalid('value: a binary reward is 0 or 1; for amounts, set its kind to "numeric"')
    if request.final and not (address.state or settings.policy.journey):
        raise Invalid("final: it ends a journey, and this decision is not part of one")
    slot = 0
    if request.arm is None:
        if address.flags & SLATE:
            raise Invalid("arm: a slate's reward must name the arm that earned it")
    elif address in shown:  # Otherwise the store will find it expired or unknown.
        arm_ids = [arm_id for arm_id, _ in shown[address]]
        if request.arm not in arm_ids:
            raise Invalid(f"arm: this decision did not show {request.arm!r}")
        slot = arm_ids.index(request.arm)
        address = address._replace(arm=shown[address][slot][1])
    if binary:
        return Mark(address, slot, request.metric or "", int(value))
    return Mark(address, slot, request.metric or "", value, request.reward_id or "")
