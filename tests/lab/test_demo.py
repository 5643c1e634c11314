import numpy as np
import pytest

from armwise_lab.demo import Readers


class OneArm:
    """Stands in for the service: it always serves one arm, and notes when each reward comes."""

    def __init__(self, arm):
        self.arm, self.now, self.shown, self.delays = arm, 0.0, [], []

    def __call__(self, method, path, body):
        if path == "/reward/batch":
            shown = [self.shown[each["decision_id"]] for each in body["rewards"]]
            self.delays += [self.now - time for name, time in shown if name == "front-page"]
            return None
        first = len(self.shown)
        self.shown += [(request["experiment"], self.now) for request in body["requests"]]
        return {"results": [{"arm": self.arm, "decision_id": at} for at in range(first, len(self.shown))]}


@pytest.mark.parametrize(("arm", "rate"), [("Otters return to the river", 0.1), ("Added by hand", 0.34 / 6)])
def test_readers_click_at_the_arms_rate_and_late(arm, rate):
    service = OneArm(arm)
    readers = Readers(service, np.random.default_rng(0))
    for tick in range(1_000):
        service.now = tick / 10
        readers.tick(service.now, seconds=0.1 if tick < 500 else 0)

    assert len(service.delays) / (50 * 600) == pytest.approx(rate, abs=0.005)
    assert np.median(service.delays) == pytest.approx(1.5, abs=0.2)
