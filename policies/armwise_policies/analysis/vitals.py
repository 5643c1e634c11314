"""Signs that an integration is broken: rewards that have dried up, and users who keep coming back."""

from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from armwise_policies.analysis.tally import Tally
from armwise_policies.arm_table import ArmTable
from armwise_policies.arrays import Ints
from armwise_policies.codec import stored
from armwise_policies.events import Decisions, Events
from armwise_policies.rules import Rules

_WATCHED_USERS = 256
_READ_IN_FULL = 50_000
_READ_A_FOLD = 128
"""Hashing a user costs more than all else that is done for a row, so after the first ones a few suffice."""


@stored("vitals")
@dataclass
class Vitals(Tally):
    unrewarded: int = 0
    """Windows that have closed empty since the last sign of any reward."""
    users_read: int = 0
    watched: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The lowest hashes of the users read: a uniform sample of users, however often each comes."""
    visits: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def fold(self, events: Events, arms: ArmTable, rules: Rules) -> None:
        settled = events.settled
        arrived = any(not part.metric for part in events.rewarded)
        if arrived or (settled and settled.of.count[settled.reward != 0].any()):
            self.unrewarded = 0
        elif settled:
            self.unrewarded += int(settled.of.count.sum())
        if events.decided and rules.compared and not rules.sticky:
            self._watch(events.decided)

    def _watch(self, decided: Decisions) -> None:
        if decided.user is None:
            return
        rows = (decided.slot == 0).nonzero()[0][: max(_READ_IN_FULL - self.users_read, _READ_A_FOLD)]
        self.users_read += len(rows)
        users = filter(None, decided.user[rows].tolist())
        hashes = np.fromiter(map(crc32, map(str.encode, map(repr, users))), np.int64)
        if len(self.watched) == _WATCHED_USERS:
            hashes = hashes[hashes <= self.watched[-1]]
        if len(hashes):
            watched, place = np.unique(np.concatenate([self.watched, hashes]), return_inverse=True)
            visits = np.bincount(place, np.concatenate([self.visits, np.ones_like(hashes)]))
            self.watched, self.visits = watched[:_WATCHED_USERS], visits[:_WATCHED_USERS].astype(np.int64)
