"""Requests made up from the OpenAPI document, and bodies that no schema describes."""

import os
import subprocess
import sys

import pytest

from tests.servers import environment

_CONFIG = """
[parameters]
"path.name" = "e"
"body.experiment" = "e"
"""
_ROUTES = [
    ("POST", "/choose", b'{"experiment": "e", "context": {"x": %b}}'),
    ("POST", "/choose", b'{"experiment": "e", "user_id": %b}'),
    ("POST", "/choose/batch", b'{"requests": [{"experiment": "e", "arms": [%b]}]}'),
    ("POST", "/reward", b'{"decision_id": %b}'),
    ("POST", "/reward", b'{"experiment": "e", "user_id": "u", "value": %b}'),
    ("POST", "/reward/batch", b'{"rewards": [%b]}'),
    ("POST", "/ofrep/v1/evaluate/flags/e", b'{"context": {"targetingKey": "u", "x": %b}}'),
    ("POST", "/ofrep/v1/evaluate/flags/e", b'{"context": {"targetingKey": %b}}'),
    ("PUT", "/experiments/e", b'{"policy": {"kind": %b}}'),
    ("PUT", "/experiments/e", b'{"arms": ["a"], "half_life_seconds": %b}'),
    ("PUT", "/experiments/e", b'{"arms": [{"id": "a", "features": {"x": %b}}]}'),
    ("PUT", "/experiments/e/pin", b'{"arm": %b}'),
]
_ODD = {
    "deep lists": b"[" * 100_000 + b"]" * 100_000,
    "deep objects": b'{"a":' * 150 + b"1" + b"}" * 150,
    "long integer": b"9" * 5_000,
    "past 64 bits": b"18446744073709551616",
    "overflow": b"1e999",
    "nan": b"NaN",
    "lone surrogate": b'"\\ud800"',
    "not utf-8": b'"\xff\xfe"',
    "nul": b'"\\u0000"',
    "braces": b'"}{-%b"' % (b"0" * 62),
    "long text": b'"%b"' % (b"x" * 100_000),
}


@pytest.mark.parametrize("odd", _ODD)
async def test_an_odd_value_gets_no_5xx_and_stalls_nothing(api, odd):
    await api.define(arms=["a", "b"])
    for method, path, body in _ROUTES:
        response = await api.request(method, path, content=body % _ODD[odd])
        assert response.status_code < 500, (path, body, response.text)

    before = (await api.results())["decisions"]
    await api.define(arms=["a", "b"])
    await api.delete("/experiments/e/pin")
    await api.choose()
    assert (await api.results())["decisions"] == len(await api.lines()) == before + 1


@pytest.mark.system
@pytest.mark.parametrize("existing", [True, False])
def test_schemathesis_finds_no_5xx_and_no_answer_outside_the_document(service, tmp_path, existing):
    with service.client() as http:
        http.put("/experiments/e", json={"arms": ["a", "b"]})
    (tmp_path / "schemathesis.toml").write_text(_CONFIG if existing else "")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    words = ["run", f"{service.url}/openapi.json", "--checks", checks, "--seed", "1", "--no-color"]
    words += ["--phases", "examples,fuzzing", "--max-examples", os.environ.get("FUZZ_EXAMPLES", "25")]
    words += [
        "--suppress-health-check",
        "all",
        *(["--exclude-name", "DELETE /experiments/{name}"] * existing),
    ]

    done = subprocess.run(
        [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", *words],
        cwd=tmp_path,
        env=environment(NO_PROXY="*"),
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in service.output, service.output
