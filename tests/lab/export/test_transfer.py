import csv
import json
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from armwise.cli import build
from tests.stub import stub


def row(number, **fields):
    usual = {"decision_id": f"-d{number}", "arms": ["a"], "arm": "a", "user_id": "two\nlines", "reward": 0}
    return usual | {"settled": True, "cursor": str(number)} | fields


@pytest.fixture
def service():
    def stream(request):
        after = int(parse_qs(urlsplit(request.path).query).get("cursor", ["-1"])[0])
        body = "".join(f"{json.dumps(each)}\n" for each in server.log if int(each["cursor"]) > after).encode()
        cut = server.cuts.pop() if server.cuts else None
        request.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        if sent := body[:cut]:
            request.wfile.write(b"%x\r\n%b\r\n" % (len(sent), sent))
        if cut is None:
            request.wfile.write(b"0\r\n\r\n")
        request.hang_up()

    with stub(stream) as server:
        server.log, server.cuts = [row(number) for number in range(5)], []
        yield server


def export(service, *options, **more):
    return CliRunner().invoke(build(), ["export", "news", "--url", service.url, *map(str, options)], **more)


@pytest.fixture(params=["log.jsonl", "log.CSV"])
def path(request, tmp_path):
    return tmp_path / request.param


def afresh(service, path):
    other = path.with_stem("afresh")
    assert export(service, "-o", other, "--overwrite").exit_code == 0
    return other.read_bytes()


def test_only_rows_go_to_standard_output_and_the_first_key_is_sent(service):
    result = export(service, env={"ARMWISE_ADMIN_KEY": "new, old"})
    assert list(map(json.loads, result.stdout.splitlines())) == service.log
    assert service.requests[0][1]["Authorization"] == "Bearer new"


def test_the_key_goes_to_no_proxy_that_the_environment_names(service):
    with stub(lambda request: request.reply(502, {})) as proxy:
        result = export(service, env={"ARMWISE_ADMIN_KEY": "k", "http_proxy": proxy.url, "no_proxy": ""})
    assert (result.exit_code, proxy.requests) == (0, [])


@pytest.mark.parametrize("url", ["http://127.0.0.1:port", "ftp://127.0.0.1", "http://["])
def test_a_bad_url_gets_a_message(url):
    result = CliRunner().invoke(build(), ["export", "news", "--url", url])
    assert (result.exit_code, "Write the URL like" in result.stderr) == (2, True)


@pytest.mark.parametrize("lines", [1, 1.5])
def test_a_stream_that_breaks_is_taken_up_with_no_gap_or_repeat(service, lines):
    service.cuts = [int(lines * (len(json.dumps(row(0))) + 1))]
    assert list(map(json.loads, export(service).stdout.splitlines())) == service.log


def test_a_file_cut_off_anywhere_resumes_to_the_whole(service, path):
    whole = afresh(service, path)
    for length in [*range(0, len(whole), 23), whole.index(b"lines"), len(whole) - 1, len(whole)]:
        path.write_bytes(whole[:length])
        assert export(service, "-o", path, "--resume").exit_code == 0
        assert path.read_bytes() == whole


def test_resuming_takes_in_late_rewards(service, path):
    service.log[3:] = [row(3, settled=False)]
    summary = json.loads(export(service, "-o", path, "--json").stdout)
    assert summary == {"rows": 4, "open_rows": 1, "cursor": "2"}
    service.log[3:] = [row(3, reward=1), row(4)]
    export(service, "-o", path, "--resume")
    assert path.read_bytes() == afresh(service, path)


@pytest.mark.parametrize("first_open", [0, 3])
def test_falling_behind_is_an_error_that_leaves_the_file_alone(service, path, first_open):
    service.log[first_open]["settled"] = False
    export(service, "-o", path)
    before, service.log = path.read_bytes(), [row(9)]
    if first_open:
        service.answer = lambda request: request.reply(410, {"code": "cursor_expired", "detail": "gone"})
    result = export(service, "-o", path, "--resume")
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert "Start a new file" in result.stderr


def test_another_experiments_file_is_not_resumed(service, path):
    service.log = [row(0, decision_id="front-page-d0")]
    export(service, "-o", path)
    before, service.log = path.read_bytes(), [row(1, decision_id="news-d1")]
    result = export(service, "-o", path, "--resume")
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert "'front-page'" in result.stderr


@pytest.mark.parametrize("options", [(), ("--resume",)])
@pytest.mark.parametrize("text", ["my,own\n1,2\n", "one line\n", "no line end"])
def test_another_file_is_never_written_over_unasked(service, path, options, text):
    path.write_text(text)
    assert export(service, "-o", path, *options).exit_code != 0
    assert path.read_text() == text


def test_users_text_cannot_become_a_formula(service):
    service.log = [row(0, arm="=1+1", user_id="@x", reward=-2.5)]
    (cells,) = csv.DictReader(export(service, "--format=csv").stdout.splitlines())
    assert (cells["arm"], cells["user_id"], cells["reward"]) == ("'=1+1", "'@x", "-2.5")
