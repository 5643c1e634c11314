import itertools

import numpy as np
import pytest

from armwise_policies.arms import Arm
from armwise_policies.arrays import objects
from armwise_policies.events import ABANDONED, FINAL, Decisions, Events, Rewarded, Settled, Stepped
from armwise_policies.experiment import Experiment
from armwise_policies.models.journeys.transitions import Transitions
from armwise_policies.policies import journeys
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask


class Script:
    """Tells an experiment what happened, one fold for each call. Time passes only in `wait`."""

    def __init__(self, kind, half_life_seconds=None, **options):
        self.experiment = Experiment(self.settings(kind, half_life_seconds, **options))
        self.now = 1.0
        self._keys = itertools.count()

    @staticmethod
    def settings(kind, half_life_seconds=None, **options):
        policy = {"kind": kind, **options}
        return Settings(policy=policy, reward={"kind": "numeric"}, half_life_seconds=half_life_seconds)

    def switch(self, kind, **options):
        self.experiment.configure(self.settings(kind, **options))

    def wait(self, seconds):
        self.now += seconds
        self._fold()

    def serve(self, state, arm, times=1, after=None, pays=0):
        """`state` and `arm` may be lists. The first `times` decisions of `after` step to these."""
        ids = [arm] * times if isinstance(arm, str) else arm
        distinct = {name: place for place, name in enumerate(dict.fromkeys(ids))}
        decided = Decisions(
            arms=[Arm(id=name) for name in distinct],
            arm=np.array([distinct[name] for name in ids]),
            time=np.full(len(ids), self.now),
            key=np.array([next(self._keys) for _ in ids]),
            state=objects(state if isinstance(state, list) else [state] * len(ids)),
        )
        decided.row = decided.arm
        stepped = after and Stepped(
            of=after.where(np.arange(len(ids))),
            next_state=decided.state,
            next_arm=objects(ids),
            next_key=decided.key,
        )
        self._fold(decided=decided, stepped=stepped, rewarded=self._rewarded(decided, pays))
        return decided

    def pay(self, decided, value=1.0, times=None, final=False):
        paid = decided.where(np.arange(times or len(decided.arm)))
        nothing = objects([None] * len(paid.arm))
        ended = Stepped(of=paid, next_state=nothing, next_arm=nothing, next_key=np.full(len(nothing), FINAL))
        self._fold(rewarded=self._rewarded(paid, value), stepped=ended if final else None)

    def abandon(self, decided):
        size = len(decided.arm)
        self._fold(settled=Settled(of=decided, reward=np.zeros(size), next_key=np.full(size, ABANDONED)))

    def chances(self, state, arms):
        ask = Ask([Arm(id=arm) for arm in arms], np.arange(len(arms))[None], states=[state])
        return self.snapshot().probabilities(ask)[0].tolist()

    def snapshot(self):
        return self.experiment.snapshot(np.random.default_rng(0))

    def states(self):
        return {each.state: each for each in self.experiment.results().states}

    def worth(self):
        """What the policy takes each pair to be worth, in the order in which states and arms first came."""
        model, policy = self.model, self.experiment.settings.policy
        evidence = model.visits.evidence()
        return policy.worth(model, evidence, model.visits.ceiling(evidence, policy.max_reward)).tolist()

    @property
    def model(self):
        return self.experiment.knowledge.model(Transitions)

    def _rewarded(self, decided, value):
        size = len(decided.arm)
        part = Rewarded(of=decided, value=np.full(size, float(value)), arrived=np.full(size, self.now))
        return [part] if value else []

    def _fold(self, **parts):
        self.experiment.fold(Events(now=self.now, **parts))


@pytest.fixture(scope="session")
def scripted():
    return Script


@pytest.fixture(scope="session", params=[policy.model_fields["kind"].default for policy in journeys.POLICIES])
def kind(request):
    return request.param
