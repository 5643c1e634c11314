from types import SimpleNamespace

import pytest

from armwise.engine.learning import pacer


@pytest.fixture
def machine(monkeypatch):
    """Clocks that the test sets, and a sleep that only notes its length."""
    machine = SimpleNamespace(wall=0.0, cpu=0.0, slept=None)

    async def sleep(seconds):
        machine.slept = seconds

    clocks = SimpleNamespace(monotonic=lambda: machine.wall, process_time=lambda: machine.cpu)
    monkeypatch.setattr(pacer, "time", clocks)
    monkeypatch.setattr(pacer, "asyncio", SimpleNamespace(sleep=sleep))
    return machine


@pytest.mark.parametrize(
    ("requests_cpu", "slowdown", "rest"),
    [(0, 1, 1 / 0.7), (9, 1, 1 / 0.1), (2, 1, 1 / 0.5), (2, 4, 4 / 0.1)],
    ids=["quiet", "saturated", "some load", "the same load on a quarter of a core"],
)
async def test_a_second_of_learning_takes_its_share_of_what_requests_leave(
    machine, requests_cpu, slowdown, rest
):
    turns = pacer.Pacer()
    turns.note_step(cpu=1, wall=slowdown)
    machine.wall, machine.cpu = 10, requests_cpu + 1

    await turns.rest(1)

    assert machine.slept == pytest.approx(rest, rel=0.01)
