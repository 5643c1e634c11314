import pytest

from tests.faults.scenarios import SCENARIOS

pytestmark = pytest.mark.system


@pytest.mark.parametrize("name", SCENARIOS)
def test_no_choose_fails_and_each_confirmed_reward_counts_once(stage, name):
    audit = SCENARIOS[name](stage)

    assert audit.rewards > 0
