"""Builds what an experiment has been through, and reads what it makes of that."""

from itertools import pairwise

import numpy as np

from armwise_policies.arms import Arm
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.experiment import Experiment
from armwise_policies.models.rates import Rates
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask

START = 1.8e9


def experiment_of(arms="ab", **settings):
    return Experiment(Settings.model_validate({"arms": list(arms), **settings}))


def observe(experiment, at=0.0, value=1.0, slot=0, **counts):
    """Each arm named gets (decisions, rewards) at this time. The rewards come at once."""
    arms = [Arm(id=name) for name in counts]
    decisions, rewards = np.array(list(counts.values())).T
    times = np.full(len(arms), START + at)
    columns = {"arms": arms, "arm": np.arange(len(arms)), "time": times, "slot": np.full(len(arms), slot)}
    values = np.broadcast_to(np.array(value, float), len(arms))
    rewarded = Rewarded(of=Decisions(**columns, count=rewards), value=values, arrived=times).where(
        rewards > 0
    )
    decided = Decisions(**columns, count=decisions)
    experiment.fold(Events(now=START + at, decided=decided, rewarded=[rewarded]))
    return experiment


def replay(experiment, arm, time, value, delay, folds, until=None):
    """Fold single decisions of the listed arms, and their rewards, in so many equal steps of time."""
    decided = Decisions(arms=experiment.settings.listed, arm=arm, time=START + time)
    rewarded = Rewarded(of=decided, value=value * 1.0, arrived=START + time + delay).where(value != 0)
    edges = START + np.linspace(0, until or time[-1], folds + 1)
    edges[0] = 0
    for start, end in pairwise(edges):
        arrived = (start < rewarded.arrived) & (rewarded.arrived <= end)
        made = (start < decided.time) & (decided.time <= end)
        experiment.fold(Events(now=end, decided=decided.where(made), rewarded=[rewarded.where(arrived)]))
    return experiment


def ask_all(experiment, **fields):
    listed = experiment.settings.listed
    return Ask(listed, np.arange(len(listed))[None], **fields)


def probabilities(experiment):
    return experiment.snapshot(np.random.default_rng(0)).probabilities(ask_all(experiment))[0]


def belief(experiment):
    return experiment.knowledge.model(Rates).belief(experiment.knowledge, experiment.settings)


def estimates(experiment):
    return belief(experiment).estimates(experiment.settings.listed)
