import tracemalloc

import pytest

from armwise.engine.learning.columns import Columns
from armwise.store import catalog
from armwise.store.catalog import Catalog
from armwise_policies.arms import Arm
from armwise_policies.settings import Settings


def articles(count):
    return [Arm(id=f"story-{each}", features={"topic": "sport", "words": each}) for each in range(count)]


@pytest.fixture
def shelf(api):
    return api.engine.desks["e"].shelf


async def store(shelf, writer, arms):
    written = Catalog()
    written.arms += arms
    await shelf.link.command("RPUSH", shelf.keys.catalog(writer), written.unstored_page())


async def test_a_copy_gives_the_arms_that_were_stored(shelf):
    arms = [Arm(id="bare"), *articles(2)]
    await store(shelf, 1, arms)

    copy = (await shelf.catalogs.complete([1]))[1]

    assert list(copy.arms) == arms
    assert copy.offered("\2\0") == [arms[2], arms[0]]


async def test_copies_and_a_fold_over_them_take_little_more_room_than_their_text(shelf):
    arms = articles(5_000)
    for writer in 1, 2:
        await store(shelf, writer, arms)

    tracemalloc.start()
    try:
        columns = Columns(await shelf.catalogs.complete([1, 2]), Settings())
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert columns and held < 3 * 2 * sum(len(arm.description) for arm in arms)


async def test_the_copy_that_was_read_longest_ago_makes_room_and_can_be_read_again(shelf, monkeypatch):
    monkeypatch.setattr(catalog, "_KEPT_BYTES", 15_000)
    first = {}
    for writer in 1, 2, 3:
        await store(shelf, writer, articles(100))  # About 11 kB.
        first |= await shelf.catalogs.complete([writer])

    again = await shelf.catalogs.complete([1, 2, 3])

    assert [again[writer] is first[writer] for writer in (1, 2, 3)] == [False, True, True]
    assert list(again[1].arms) == articles(100)
