"""What /choose does about a store that answers slowly, with the lane's figures given by the test."""

import asyncio

import pytest

from armwise.store.marks import Marks


@pytest.mark.parametrize(("ahead", "mode"), [(0.1, "policy"), (0.2, "degraded")])
async def test_a_call_that_could_not_be_back_in_time_is_not_made(api, monkeypatch, ahead, mode):
    await api.define(arms=["a", "b"])
    with monkeypatch.context() as patch:
        patch.setattr(api.engine.worker.link, "delays", lambda key: (7.0, ahead))
        assert (await api.choose())["mode"] == mode

    assert (await api.choose())["mode"] == "policy"
    assert (await api.results())["decisions"] == 1 + (mode == "policy")


async def test_writes_that_keep_arriving_late_are_given_up_in_time(api, monkeypatch):
    await api.define(arms=["a", "b"])
    tries = []

    async def late(self, blocks, seats=()):
        tries.append(0.12)

    monkeypatch.setattr("armwise.store.writer.Writer.append", late)
    monkeypatch.setattr(api.engine.worker.link, "delays", lambda key: (sum(tries), 0.12))

    assert (await api.choose())["mode"] == "degraded"
    assert len(tries) == 1


async def test_a_journey_step_does_not_wait_for_a_link_that_is_slow(api, monkeypatch):
    await api.define(arms=["a", "b"], policy={"kind": "psrl"})
    first, released, write = await api.choose(state="start"), asyncio.Event(), Marks.write

    async def slow(*words):
        await released.wait()
        return await write(*words)

    monkeypatch.setattr(Marks, "write", slow)

    assert (await api.choose(state="cart", after=first["decision_id"]))["mode"] == "policy"
    released.set()
