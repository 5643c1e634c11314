import pytest


@pytest.mark.parametrize(
    ("policy", "chance_of_b"),
    [
        ({"kind": "greedy"}, 1),
        ({"kind": "epsilon_greedy", "epsilon": 0.5}, 0.75),
        ({"kind": "ucb"}, 1),
        ({"kind": "bayes_ucb"}, 1),
        ({"kind": "fixed", "weights": {"a": 3, "b": 2}}, 0.4),
        ({"kind": "thompson", "posterior": "beta"}, 5 / 6),  # Beta(2, 1) against Beta(1, 2)
    ],
)
async def test_each_policy_takes_over_what_was_learned_and_states_its_probability(api, policy, chance_of_b):
    await api.define(arms=["a", "b"])
    await api.choose(arms=["a"])
    await api.reward(await api.choose(arms=["b"]))
    await api.define(arms=["a", "b"], policy=policy)
    await api.results()

    for decision in await api.choose_many([{"record": False}] * 30):
        expected = chance_of_b if decision["arm"] == "b" else 1 - chance_of_b
        assert decision["probability"] == pytest.approx(expected, abs=0.001)
