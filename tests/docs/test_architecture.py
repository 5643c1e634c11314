import re

import numpy as np
import pytest

from armwise_policies.experiment import Experiment
from armwise_policies.settings import Settings
from armwise_policies.snapshot import Ask
from tests.servers import ROOT


def test_the_example_policy_serves_slates():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)
    exec(code, example := {"__name__": "example"})
    settings = Settings(arms=list("abc")).model_copy(update={"policy": example["BestOfSome"]()})
    rng = np.random.default_rng(0)

    choices = (
        Experiment(settings).snapshot(rng).decide(Ask(settings.listed, np.array([[0, 1, 2]]), count=2), rng)
    )

    assert len(set(choices.arm[0])) == 2
    assert choices.first_slot[0] == pytest.approx(1 / 3, abs=0.1)
