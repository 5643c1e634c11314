import pytest


def trade(script, seconds, delay=0):
    """Each second, half of 100 visits pay. Returns those whose rewards are not due yet."""
    owed = []
    for _ in range(seconds):
        script.wait(1)
        owed.append(script.serve("cart", "a", 100))
        if len(owed) > delay:
            script.pay(owed.pop(0), times=50)
    return owed


def stall(script, seconds):
    return trade(script, seconds, delay=seconds)


def value(script):
    return script.states()["cart"].value


def test_values_hold_through_a_stall_and_its_backlog_and_are_right_after_it(scripted, kind):
    script = scripted(kind, discount=0, max_reward=1)
    trade(script, 10)
    held = pytest.approx([0.5], abs=0.04)  # Wide enough for a draw or a bonus.

    backlog = stall(script, 30)
    assert (value(script), script.worth()) == (pytest.approx(0.5), held)
    for decided in backlog:
        script.pay(decided, times=50)
        assert value(script) == pytest.approx(0.5, abs=0.02)
    trade(script, 10)
    assert (value(script), script.worth()) == (pytest.approx(0.5), held)


def test_rewards_that_were_on_their_way_when_a_stall_began_are_still_awaited(scripted):
    script = scripted("psrl")
    trade(script, 40, delay=10)
    before = value(script)
    stall(script, 40)
    assert value(script) == pytest.approx(before, abs=0.02)


@pytest.mark.parametrize("order", [1, -1])
def test_an_upload_long_after_the_last_decision_does_not_make_rewards_seem_slow(scripted, order):
    script = scripted("psrl")
    trade(script, 10)
    backlog = stall(script, 30)
    script.now += 3600
    for decided in backlog[::order]:
        script.pay(decided, times=50)
    assert value(script) == pytest.approx(0.5)
    trade(script, 10)
    assert value(script) == pytest.approx(0.5)


def test_a_closed_window_counts_in_a_stall(scripted):
    script = scripted("psrl")
    script.abandon(script.serve("cart", "a", 100, pays=1))
    script.abandon(stall(script, 5)[0])
    assert value(script) == pytest.approx(100 / 200)


def test_silence_where_rewards_are_rare_is_no_stall(scripted):
    script = scripted("psrl")
    script.pay(script.serve("cart", "a", 1000), times=2)
    stall(script, 10)
    assert value(script) == pytest.approx(2 / 2000)


def test_silence_after_the_last_decision_is_no_stall(scripted):
    script = scripted("psrl")
    decided = script.serve("cart", "a", 1000)
    script.wait(60)
    script.pay(decided, times=500)
    script.wait(3000)
    assert value(script) == pytest.approx(0.5)


def test_an_arm_that_has_never_paid_does_not_keep_the_traffic_through_a_stall(scripted):
    script = scripted("rmax", visits=50, discount=0)
    trade(script, 10)
    stall(script, 10)
    script.serve("cart", "b", 50)
    assert script.chances("cart", "ab") == [1, 0]
