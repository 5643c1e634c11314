import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armwise_policies import codec
from armwise_policies.analysis.history import history
from armwise_policies.analysis.timeline import MAX_BUCKETS, Timeline
from armwise_policies.arm_table import ArmTable
from armwise_policies.arms import Arm
from armwise_policies.events import Decisions, Events, Rewarded
from armwise_policies.rules import DAY, Rules

NOON = 1_800_014_400


class Site:
    """Feeds a timeline, which is stored and loaded between folds as the service may do."""

    def __init__(self):
        self.timeline, self.arms = Timeline(), ArmTable()

    def show(self, arms, after=0.0, **columns):
        ids, arm = np.unique(list(arms), return_inverse=True)
        time = np.full(len(arm), NOON + float(after))
        decided = Decisions(arms=[Arm(id=str(each)) for each in ids], arm=arm, time=time, **columns)
        self.timeline.forget(self.arms.admit(decided, listed=[]))
        decided.row = self.arms.locate(decided)
        self._fold(Events(now=time[0], decided=decided))
        return decided

    def reward(self, decided, delay=0.0, value=1.0, metric=""):
        values = np.full(len(decided.arm), value)
        rewarded = Rewarded(of=decided, value=values, arrived=decided.time + delay, metric=metric)
        self._fold(Events(now=rewarded.arrived[0], rewarded=[rewarded]))

    def _fold(self, events):
        self.timeline.fold(events, self.arms, Rules())
        self.timeline = codec.decode(codec.encode(self.timeline))

    @property
    def history(self):
        return history(self.timeline)

    def arm(self, name):
        return next(each for each in self.history.arms if each.arm == name)

    def total(self, column):
        lanes = [*self.history.arms, self.history.others, self.history.holdout]
        return np.sum([getattr(lane, column) for lane in lanes], axis=0)


def test_there_is_no_start_before_the_first_decision():
    empty = Site().history
    assert (empty.start, empty.arms, empty.others.decisions, empty.delays) == (None, [], [], [])


def test_a_late_reward_counts_at_the_time_of_its_decision():
    site = Site()
    first = site.show("aab", after=0.5)
    site.show("b", after=2.5)
    site.reward(first, delay=50, value=-1.5)

    assert site.history.start.timestamp() == NOON
    assert (site.arm("a").decisions, site.arm("b").decisions) == ([2, 0, 0], [1, 0, 1])
    assert (site.arm("a").reward_sum, site.arm("b").reward_sum) == ([-3, 0, 0], [-1.5, 0, 0])


def test_the_holdout_is_kept_apart_and_further_outcomes_are_left_out():
    site = Site()
    decided = site.show("aaa", holdout=np.array([True, False, False]))
    site.reward(decided)
    site.reward(decided, metric="refund")

    assert (site.history.holdout.decisions, site.history.holdout.reward_sum) == ([1], [1])
    assert (site.arm("a").decisions, site.arm("a").reward_sum) == ([2], [2])


def test_delays_are_counted_under_the_first_limit_that_holds_them():
    site = Site()
    for delay in (0, 2, 2.5, 3, 45, 91 * DAY):
        site.reward(site.show("a"), delay)
    counted = {each.up_to_seconds: each.rewards for each in site.history.delays if each.rewards}
    assert counted == {0.25: 1, 2: 1, 3: 2, 60: 1, 90 * DAY: 1}


@pytest.mark.parametrize(
    ("span", "length"),
    [(119, 1), (120, 5), (3_000, 30), (DAY, 1_800), (100 * DAY, DAY), (3_650 * DAY, 32 * DAY)],
)
def test_buckets_have_the_shortest_round_length_that_covers_the_span(span, length):
    site = Site()
    site.show("a")
    site.show("a", after=span)
    assert site.history.bucket_seconds == length


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(0, 18), st.integers(0, 30), st.integers(1, 80)), min_size=1, max_size=30))
def test_each_bucket_holds_exactly_its_decisions_and_their_rewards(visits):
    site, after, shown = Site(), 0.0, []
    for log_gap, arm, times in visits:
        after += np.expm1(log_gap)
        shown.append(site.show([str(arm)] * times, after))
    for decided in shown:
        site.reward(decided, value=2.0)

    buckets = len(site.history.others.decisions)
    edges = site.history.start.timestamp() + site.history.bucket_seconds * np.arange(buckets + 1)
    expected, _ = np.histogram(np.concatenate([decided.time for decided in shown]), edges)
    assert buckets <= MAX_BUCKETS
    assert expected.sum() == sum(times for _, _, times in visits)
    assert site.total("decisions").tolist() == expected.tolist()
    assert site.total("reward_sum").tolist() == (2 * expected).tolist()


def test_a_latecomer_that_takes_the_traffic_gets_a_lane_but_not_its_earlier_rewards():
    site = Site()
    site.show(["old favourite"] * 500 + [f"dud {number}" for number in range(20)])
    early = site.show(["latecomer"], after=1)
    for number in range(10):
        site.show(["latecomer"] * 64, after=2 + number)
    site.reward(early)
    site.reward(site.show(["latecomer"], after=20))

    assert NOON + 2 <= site.arm("latecomer").since.timestamp() < NOON + 12
    assert sum(site.arm("latecomer").reward_sum) == sum(site.history.others.reward_sum) == 1
    assert (site.arm("old favourite").since, sum(site.arm("old favourite").decisions)) == (None, 500)


def test_equally_busy_arms_do_not_take_each_others_lanes():
    site, rng = Site(), np.random.default_rng(0)
    for second in range(100):
        site.show(rng.integers(40, size=600).astype(str), after=second)
    assert [arm.since for arm in site.history.arms] == [None] * 12


def test_the_state_stays_small_while_thousands_of_arms_turn_over():
    site = Site()
    for hour in range(120):
        site.show([f"story {hour}/{number}" for number in range(100)], after=3_600 * hour)
        for minute in range(1, 17):
            site.show([f"story {hour}/7"] * 64, after=3_600 * hour + 60 * minute)

    assert len(codec.encode(site.timeline)) < 32_000
    assert site.total("decisions").tolist() == [100 + 16 * 64] * 120
    assert site.arm("story 119/7").decisions[-1] >= 8 * 64
