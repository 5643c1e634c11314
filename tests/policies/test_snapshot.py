import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from armwise_policies.arms import Arm
from armwise_policies.snapshot import Ask, PerArm, Snapshot


class Given(Snapshot):
    def __init__(self, scores):
        super().__init__()
        self._scores = np.array(scores)[None, :, None].repeat(2, axis=2)

    def scores(self, ask):
        return self._scores


@given(
    st.lists(st.floats(width=16, allow_nan=False), min_size=2, max_size=50),
    st.sampled_from([np.float32, np.float64]),
)
def test_a_slate_is_distinct_arms_from_the_highest_score_down(scores, precision):
    scores = np.array(scores, precision)
    ask = Ask([Arm(id=str(at)) for at in range(len(scores))], np.arange(len(scores))[None], count=len(scores))

    (slate,) = Given(scores).decide(ask, np.random.default_rng(0)).arm

    assert sorted(slate) == list(range(len(scores)))
    assert scores[slate].tolist() == sorted(scores.tolist(), reverse=True)


def test_values_by_arm_stay_right_when_more_arms_come_than_are_kept():
    arms, rng = [Arm(id=str(at)) for at in range(6_000)], np.random.default_rng(0)
    values = PerArm(lambda some: np.array([float(arm.id) for arm in some]))
    for offers in rng.integers(len(arms), size=(12, 30, 20)):
        assert (values(Ask(arms, offers)) == offers).all()
