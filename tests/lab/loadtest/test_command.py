import json
import signal
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from armwise.cli import build
from tests.servers import RedisServer, Service, environment, free_port

KEYS = {"ARMWISE_ADMIN_KEY": "admin, older", "ARMWISE_API_KEY": ",api,older"}
BRIEF = ("--duration=0.3", "--delay=0.02", "--connections=4")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def service(tmp_path_factory, store):
    with Service(tmp_path_factory.mktemp("service"), "--redis-url", store.url, **KEYS) as running:
        yield running


@pytest.fixture(autouse=True)
def _nothing_is_left_behind(service):
    yield
    with service.client("admin") as admin:
        assert admin.get("/experiments").json() == {"experiments": []}


def start(*words, **env):
    words = [sys.executable, "-m", "armwise", "loadtest", *words]
    pipe = subprocess.PIPE
    return subprocess.Popen(words, env=environment(**KEYS | env), stdout=pipe, stderr=pipe, text=True)


def finish(process):
    output, errors = process.communicate(timeout=60)
    return process.returncode, output, errors


def test_flat_out_it_reports_and_passes(service):
    code, output, errors = finish(start(service.url, *BRIEF, "--max-degraded=1"))
    assert code == 0, output + errors
    assert all(word in output for word in ("p99", "flat out", "Regret", "Driver", "equal", "Passed."))


def test_each_threshold_that_is_crossed_is_named_and_sets_the_exit_code(service):
    limits = ["--max-p99", "--max-regret", "--min-throughput"]
    options = [f"{option}={limit}" for option, limit in zip(limits, (0, 0, 1e9), strict=True)]
    code, output, _ = finish(start(service.url, *BRIEF, *options, "--max-degraded=1", "--json"))
    assert code == 1
    failures = json.loads(output)["failures"]
    assert all(option in failure for option, failure in zip(limits, failures, strict=True))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_still_checks_the_books_and_tidies_up(service, how):
    process = start(service.url, "--rate=200", "--duration=30", "--delay=100", "--json")
    assert "Loading" in process.stderr.readline()
    assert "decisions/s" in process.stderr.readline()
    process.send_signal(how)
    code, output, _ = finish(process)
    report = json.loads(output)
    assert (code, report["interrupted"], report["books"]["balanced"]) == (130, True, True)


def test_the_books_balance_across_a_frozen_store(service, store):
    process = start(service.url, "--rate=300", "--duration=1.5", "--delay=0.1", "--click-rate=0.5", "--json")
    process.stderr.readline()
    time.sleep(0.2)
    store.child.send_signal(signal.SIGSTOP)
    time.sleep(1)
    store.child.send_signal(signal.SIGCONT)
    code, output, _ = finish(process)
    report = json.loads(output)
    assert report["books"]["balanced"]
    assert report["books"]["decisions"]["in_doubt"] == report["choose"]["answers"]["degraded"] > 0
    assert code == 1
    assert any("--max-degraded" in failure for failure in report["failures"])


@pytest.mark.parametrize("key", KEYS)
def test_a_wrong_key_is_named(service, key):
    code, _, errors = finish(start(service.url, *BRIEF, **{key: "wrong"}))
    assert code == 2
    assert f"Set {key}" in errors


def test_a_service_that_is_not_there_is_reported():
    code, _, errors = finish(start(f"127.0.0.1:{free_port()}"))
    assert code == 2
    assert errors.endswith("cannot connect: Connection refused.\n")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["ftp://127.0.0.1"], "Write the URL like"),
        (["http://127.0.0.1:port"], "Write the URL like"),
        (["http://me:secret@127.0.0.1"], "Keys come from the environment"),
        (["127.0.0.1:0", "--rate=nan"], "--rate"),
        (["127.0.0.1:0", "--duration=inf"], "--duration"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(words, said):
    result = CliRunner().invoke(build(), ["loadtest", *words])
    assert result.exit_code == 2
    assert said in result.output
