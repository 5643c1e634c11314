import numpy as np
import pytest

from armwise_policies.arms import Arm, as_arm
from armwise_policies.arrays import objects
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.models.context.belief import Belief
from armwise_policies.models.context.tastes import Tastes
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask


class Site:
    """An experiment with a clock, whose rewards may be held back."""

    def __init__(self, arms="ab", kind="contextual_thompson", **settings):
        self.arms = [Arm(**arm) if isinstance(arm, dict) else as_arm(arm) for arm in arms]
        self.experiment = Experiment(Settings(policy={"kind": kind}, **settings))
        self.rng = np.random.default_rng(0)
        self.now = 1.8e9
        self._late = []

    @property
    def model(self):
        return self.experiment.knowledge.model(Tastes)

    def ask(self, contexts, count=1):
        return Ask(self.arms, np.arange(len(self.arms))[None], len(contexts), count, contexts)

    def chances(self, *contexts):
        return self.experiment.snapshot(self.rng).probabilities(self.ask(contexts))

    def belief(self):
        return Belief(self.experiment.knowledge, self.experiment.settings)

    def scores(self, *contexts):
        return self.belief().scores(self.ask(contexts))

    def serve(self, contexts, reward, count=1, delay=0.0):
        """One second of the policy's own choices. `reward(arm, slot)` gets (requests, count) arrays."""
        arm = self.experiment.snapshot(self.rng).decide(self.ask(contexts, count), self.rng).arm
        slot = np.tile(np.arange(count), (len(arm), 1))
        self.show(
            arm.ravel(), objects(contexts).repeat(count), reward(arm, slot).ravel(), slot.ravel(), delay
        )
        return arm

    def show(self, arm, contexts, values, slot=None, delay=0.0):
        """One second in which these arms were shown, and earned these values after the delay."""
        time, values = np.full(len(arm), self.now), np.asarray(values, float)
        decided = Decisions(
            arms=self.arms, arm=np.array(arm), time=time, slot=slot, context=objects(list(contexts))
        )
        self._late.append(Rewarded(of=decided, value=values, arrived=time + delay).where(values != 0))
        self.wait(decided=decided)

    def wait(self, seconds=1, decided=None):
        self.now += seconds
        due = [part.where(part.arrived <= self.now) for part in self._late]
        self._late = [
            part.where(part.arrived > self.now) for part in self._late if (part.arrived > self.now).any()
        ]
        self.experiment.fold(Events(now=self.now, decided=decided, rewarded=due))

    def clicks(self, chance):
        return self.rng.random(np.shape(chance)) < chance


@pytest.fixture(scope="session")
def site():
    return Site
