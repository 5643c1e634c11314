"""The calls around a run: making its experiment, reading the results, and removing it."""

import asyncio
import secrets
from contextlib import closing
from itertools import cycle
from time import perf_counter
from typing import Any

from armwise_lab.errors import LabError
from armwise_lab.loadtest.plan import Plan, Target
from armwise_lab.loadtest.wire import Line, NoReply, NotSent, encode
from armwise_lab.remote import Address, Reply

_PAUSE_SECONDS = 0.25


class Admin:
    def __init__(self, target: Target, plan: Plan) -> None:
        self._target, self._plan = target, plan
        self.experiment = f"loadtest-{secrets.token_hex(6)}"
        self._path = f"/experiments/{self.experiment}"
        self._may_exist = False

    async def create(self) -> None:
        """One try, so that a wrong URL or key is reported at once."""
        settings = {"arms": list(self._plan.click_rates), "reward": {"window_seconds": self._plan.window}}
        address = self._target.addresses[0]
        self._may_exist = True
        try:
            reply = await self._call(address, "PUT", settings)
        except NoReply as error:
            self._may_exist = not isinstance(error, NotSent)
            raise address.unanswered(error) from None
        if reply.document.get("name") != self.experiment:
            self._may_exist = not 300 <= reply.status < 500
            raise address.refused(reply)

    async def results(self) -> dict[str, Any]:
        address, reply = await self._insist("GET", self._plan.patience, "/results")
        if "arms" not in reply.document:
            raise address.refused(reply)
        return reply.document

    async def remove(self, patience: float) -> None:
        if self._may_exist:
            try:
                address, reply = await self._insist("DELETE", patience)
                if reply.status not in (204, 404):
                    raise address.refused(reply)
            except LabError as error:
                raise LabError(f"{error} Remove the test's experiment with DELETE {self._path}.") from None

    async def _insist(self, method: str, patience: float, suffix: str = "") -> tuple[Address, Reply]:
        """Try each address in turn until one gives anything but a 5xx."""
        deadline, addresses = perf_counter() + patience, cycle(self._target.addresses)
        while True:
            address = next(addresses)
            try:
                reply = await self._call(address, method, suffix=suffix)
                if reply.status < 500 or perf_counter() > deadline:
                    return address, reply
            except NoReply as error:
                if perf_counter() > deadline:
                    raise address.unanswered(error) from None
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _call(self, address: Address, method: str, body: Any = None, suffix: str = "") -> Reply:
        # A short --timeout is meant for the traffic; results wait for the fold to catch up.
        with closing(Line(address, max(self._plan.timeout, self._plan.patience / 3))) as line:
            return await line.send(encode(address, method, self._path + suffix, self._target.admin_key, body))
