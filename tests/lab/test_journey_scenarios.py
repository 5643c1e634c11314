import numpy as np
import pytest

from armwise_lab.errors import LabError
from armwise_lab.simulate.case import Request
from armwise_lab.simulate.choice import choose_cases
from armwise_lab.simulate.journeys import worlds
from armwise_lab.simulate.runner import play


def outcome(scenario, policy, **request):
    cases = choose_cases(scenario, Request(**request), policies=[policy], runs=1)
    return play(cases)[0][policy][0]


def test_the_funnels_regrets_are_those_on_paper():
    world = worlds.funnel()
    plans = 0.7 * 0.6
    regrets = dict(zip(world.pairs, world.regrets[0], strict=True))
    assert regrets["landing", "tour"] == 0
    assert regrets["landing", "coupon"] == pytest.approx(0.8 * plans - (0.12 + 0.2 * plans))


@pytest.mark.parametrize(
    ("world", "idle", "optimal"),
    [(worlds.six_arms(), ("room 1", "1"), 29.4e6), (worlds.river_swim(), ("0", "left"), 3.34e6)],
)
def test_never_leaving_the_easy_reward_forgoes_the_published_optimum(world, idle, optimal):
    earned = world.steps * world.outcomes[idle[0]][idle[1]][0].reward
    assert earned + world.regrets[:, world.pairs.index(idle)].sum() == pytest.approx(optimal, rel=0.005)


def test_psrl_finds_the_first_step_that_a_bandit_per_step_misses():
    bandit, psrl = (outcome("funnel", policy, decisions=9000) for policy in ("bandit per step", "psrl"))
    assert bandit.mistakes > 2500
    assert psrl.mistakes < 600
    assert psrl.figures["reward"] > 1.5 * bandit.figures["reward"]


@pytest.mark.parametrize("policy", ["psrl", "mbie_eb 0.4", "rmax 16"])
def test_the_planners_end_up_swimming_upstream(policy):
    regret = outcome("river-swim", policy, decisions=2500).curve
    lately = np.diff(regret[-1000:]).mean()
    assert lately < 0.15 * 3.34e6 / 5000


def test_the_seed_alone_decides_a_run():
    first, second = (outcome("six-arms", "psrl", decisions=150) for _ in range(2))
    assert first.decisions == 150
    assert (first.curve == second.curve).all()


def test_options_that_a_journey_cannot_follow_are_refused():
    with pytest.raises(LabError, match="only --decisions"):
        outcome("funnel", "psrl", traffic=2)
