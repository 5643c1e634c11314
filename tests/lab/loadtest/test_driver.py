"""The driver against a real service, through a proxy that a test makes misbehave."""

import asyncio
from contextlib import asynccontextmanager, suppress
from itertools import count

import pytest
from rich.console import Console

from armwise_lab.errors import LabError
from armwise_lab.loadtest.display import display
from armwise_lab.loadtest.driver import Driver
from armwise_lab.loadtest.plan import Plan, Target, Thresholds
from armwise_lab.loadtest.report import report
from armwise_lab.remote import Address
from tests.servers import Service

LENIENT = Thresholds(max_errors=1, max_degraded=1)
BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 4\r\n\r\noops"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


async def message(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    length = head.partition(b"content-length: ")[2].partition(b"\r\n")[0]
    return head + await reader.readexactly(int(length or 0))


@asynccontextmanager
async def proxy(service, meddle):
    """`meddle(request, forward)` gives the reply, or None to hang up. It does not see the warm-up."""

    async def serve(reader, writer):
        upstream, to_service = await asyncio.open_connection("127.0.0.1", service.port)

        async def forward(request):
            to_service.write(request)
            return await message(upstream)

        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while request := await message(reader):
                reply = await (forward(request) if b'"record"' in request else meddle(request, forward))
                if reply is None:
                    break
                writer.write(reply)
        writer.close()
        to_service.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    await asyncio.sleep(0.02)


async def load(service, meddle=lambda request, forward: forward(request), **options):
    options = {"seconds": 0.2, "rate": 500, "connections": 4, "delay": 0.01, "repeats": 0.3} | options
    async with proxy(service, meddle) as url:
        driver = Driver(Target([Address.parse(url)]), Plan(click_rates={"a": 0.3, "b": 0.7}, **options))
        await driver.run()
    return report(driver, LENIENT)


def spoil(start, every, replace):
    """Let the service do every so-manieth such request, but replace its reply."""
    numbers = count(1)

    async def meddle(request, forward):
        reply = await forward(request)
        return replace(reply) if request.startswith(start) and next(numbers) % every == 0 else reply

    return meddle


def text(made):
    console = Console(width=120)
    with console.capture() as captured:
        console.print(display(made))
    return captured.get()


@pytest.mark.parametrize("batch", [1, 10])
async def test_a_quiet_run_sends_what_was_planned_and_the_books_are_equal(service, batch):
    made = await load(service, batch=batch)
    assert made.books.exact
    assert made.passed
    assert sum(made.choose.answers.values()) == 100
    assert made.choose.requests == 100 / batch
    assert made.reward.answers["accepted"] == made.books.rewards.service
    assert made.reward.answers["duplicate"] > 0
    assert made.regret.even_split == pytest.approx(100 * 0.2)


@pytest.mark.parametrize("in_its_place", [None, BAD_GATEWAY, b"not HTTP\r\n\r\n"])
async def test_a_decision_whose_reply_is_lost_is_allowed_for_and_named(service, in_its_place):
    made = await load(service, spoil(b"POST /choose", 10, lambda reply: in_its_place))
    assert made.books.decisions.model_dump() == {"driver": 90, "service": 100, "in_doubt": 10}
    assert made.passed
    assert "10 degraded or unanswered decisions may or may not be on record; 10 of them are" in text(made)


async def test_a_decision_that_was_refused_must_not_be_on_record(service):
    body = b'{"type": "urn:armwise:problem:overloaded", "code": "overloaded"}'
    refusal = b"HTTP/1.1 503 No\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)
    made = await load(service, spoil(b"POST /choose", 10, lambda reply: refusal))
    assert made.choose.errors == {"HTTP 503 overloaded": 10}
    assert not made.passed
    assert "decisions: the service has 100, the driver 90" in text(made)


@pytest.mark.parametrize("batch", [1, 10])
async def test_rewards_are_sent_again_until_the_books_are_exact(service, batch):
    made = await load(service, spoil(b"POST /reward", 7, lambda reply: None), batch=batch)
    assert made.reward.errors["connection lost"] > 0
    assert made.books.exact
    assert made.books.rewards.in_doubt == 0


async def test_a_service_that_loses_accepted_rewards_fails(service):
    async def swallow(request, forward):
        accepted = b'HTTP/1.1 200 OK\r\ncontent-length: 22\r\n\r\n{"outcome":"accepted"}'
        return accepted if request.startswith(b"POST /reward") else await forward(request)

    made = await load(service, swallow, repeats=0)
    assert made.books.rewards.service == 0 < made.books.rewards.driver
    assert made.failures == ["The service's totals differ from the driver's."]


async def test_rewards_that_are_never_answered_are_given_up(service):
    made = await load(service, spoil(b"POST /reward", 1, lambda reply: None), repeats=0, patience=0.2)
    assert made.books.rewards.driver == 0
    assert made.books.rewards.in_doubt == made.reward.errors["given up"] > 0


async def test_a_stall_is_charged_to_every_reader_who_was_planned_during_it(service):
    numbers = count()

    async def stall_once(request, forward):
        await asyncio.sleep(0.5 if request.startswith(b"POST /choose") and next(numbers) == 0 else 0)
        return await forward(request)

    made = await load(service, stall_once, connections=1)
    assert made.choose.latency_ms["p50"] > 300  # The last reader was planned at 200 ms.


async def test_a_service_that_hangs_cannot_keep_the_run_going(service):
    async def hang(request, forward):
        return await (asyncio.sleep(2) if request.startswith(b"POST /choose") else forward(request))

    made = await load(service, hang, timeout=0.5)
    assert made.choose.errors.keys() == {"timed out", "too far behind to be sent"}
    assert sum(made.choose.errors.values()) == 100
    assert made.books.decisions.in_doubt == made.choose.errors["timed out"]


async def test_an_experiment_that_cannot_be_removed_is_named(service):
    made = await load(service, spoil(b"DELETE", 1, lambda reply: BAD_GATEWAY), patience=0.3)
    assert f"DELETE /experiments/{made.experiment}" in made.failures[0]


async def test_the_experiment_is_removed_even_if_the_reply_to_its_creation_is_lost(service):
    with pytest.raises(LabError, match="connection lost"):
        await load(service, spoil(b"PUT", 1, lambda reply: None))
    with service.client() as client:
        assert client.get("/experiments").json() == {"experiments": []}


@pytest.mark.parametrize(
    ("cpu", "found_no_line", "in_flight", "overslept", "limit"),
    [
        (0.95, 100, 0.01, 0, "cpu"),
        (0.3, 100, 0.0012, 0, "connections"),
        (0.3, 100, 0.01, 0, None),
        (0.3, 0, 0.001, 0.009, "timers"),
        (0.3, 0, 0.001, 0.001, None),
    ],
)
async def test_the_driver_says_when_it_was_the_limit(cpu, found_no_line, in_flight, overslept, limit):
    driver = Driver(Target([]), Plan(click_rates={"a": 0.1}, seconds=1))
    driver.seconds, driver.cpu_seconds, driver.idle_round_trip = 1, cpu, 0.001
    readers = driver.readers
    readers.found_no_line, readers.seconds_in_flight = found_no_line, 100 * in_flight
    for _ in range(100):
        readers.meter.note(0.01)
        readers.overslept.add(overslept)
    assert report(driver, LENIENT).driver.limit == limit
