"""Feeds an experiment closed windows that a test spells out."""

import numpy as np

from armwise_policies.arms import Arm
from armwise_policies.chances import pack_chances, unpack_chances
from armwise_policies.events import Decisions, Events, Rewarded, Settled
from armwise_policies.experiment import Experiment
from armwise_policies.settings import Settings


class Trial:
    def __init__(self, arms="ab", **settings):
        self.given = {"arms": list(arms), "policy": {"kind": "fixed"}} | settings
        self.experiment = Experiment(Settings.model_validate(self.given))

    def change(self, **settings):
        self.given |= settings
        self.experiment.configure(Settings.model_validate(self.given))
        return self

    def clicks(self, split=None, **by_arm):
        """Each arm's (decisions, clicks)."""
        rows = [row for arm, (shown, hit) in by_arm.items() for row in [(arm, hit, 1), (arm, shown - hit, 0)]]
        return self.settle(rows, split)

    def settle(self, rows, split=None, *, metrics=None, holdout_share=None, **columns):
        """Rows of (arm, count, reward), drawn with the probabilities in `split`: by default even ones."""
        ids, count, reward = (np.array(column) for column in zip(*rows, strict=True))
        names, arm = np.unique(ids, return_inverse=True)
        split = split or dict.fromkeys(names, 1 / len(names))
        now = self.experiment.knowledge.now + 1
        decided = Decisions(
            arms=[Arm(id=str(name)) for name in names],
            arm=arm,
            time=np.full(len(arm), now),
            count=count,
            probability=np.array([split[name] for name in names])[arm],
            **columns,
        )
        values = {name: np.array(column, float) for name, column in {"": reward, **(metrics or {})}.items()}
        rewarded = [
            Rewarded(of=decided, value=value, arrived=decided.time, metric=name).where(paid)
            for name, value in values.items()
            if (paid := (value != 0) & (count > 0)).any()
        ]
        chances = np.array([split.get(name, 0.0) for name in self.experiment.settings.compared])
        settled = Settled(
            of=decided,
            reward=values.pop(""),
            metrics=values,
            chances=np.tile(unpack_chances(pack_chances(chances)), (len(arm), 1)),
            holdout_share=holdout_share and np.full(len(arm), holdout_share),
        )
        self.experiment.fold(Events(now=now, decided=decided, rewarded=rewarded, settled=settled))
        return self

    @property
    def results(self):
        return self.experiment.results()

    @property
    def verdict(self):
        return self.results.verdict

    @property
    def warnings(self):
        return {notice.code: notice.detail for notice in self.results.warnings}

    def arm(self, name):
        return next(arm for arm in self.results.arms if arm.arm == name)
