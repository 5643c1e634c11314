import pytest


@pytest.fixture(autouse=True)
async def experiment(api):
    await api.define(arms=["a", "b"])


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"userid": "u"}, "userid: there is no such field; did you mean 'user_id'?"),
        ({"experiment": "a b"}, "experiment: use 1 to 64 letters"),
        ({"arms": []}, "arms: List should have at least 1 item"),
        ({"arms": ["a", "a"]}, "arms: 'a' is named 2 times"),
        ({"arms": ["a", "x" * 513]}, "arms[1]: String should have at most 512"),
        ({"arms": [{"id": "a", "prior": {"mean": 0.1}}]}, "arms[0].prior.weight: Field required"),
        ({"arms": list(range(1001))}, "arms: List should have at most 1000"),
        ({"user_id": "x" * 513}, "user_id: String should have at most 512"),
        ({"count": 3}, "count: it is 3, but only 2 arms"),
        ({"count": 51}, "count: it should be less than or equal to 50"),
        ({"context": {"geo": {"city": "Oslo"}}}, "context.geo: it should be a valid string, or"),
        ({"context": {"n": 1e60}}, "context.n: it should be less than or equal to 1e+50"),
        (
            {"context": dict.fromkeys(map(str, range(1001)), 1)},
            "context: Dictionary should have at most 1000",
        ),
        ({"context": {"x": list(range(600)), "y": list(range(600))}}, "context: send at most 1000 features"),
        ({"context": {"embedding": [0.1, 0.2]}}, "context.embedding: a list holds tags"),
        ({"state": "cart"}, "state: it needs a journey policy"),
    ],
)
async def test_a_bad_request_is_told_the_field_and_the_fix(api, fields, detail):
    response = await api.post("/choose", json={"experiment": "e", **fields})

    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["detail"].startswith(detail)


@pytest.mark.parametrize(
    ("settings", "detail"),
    [
        ({"stickey": True}, "stickey: there is no such field; did you mean 'sticky'?"),
        ({"policy": {"kind": "magic"}}, "policy: "),
        ({"policy": {"colour": 1}}, "policy.colour: there is no such field"),
        ({"reward": {"window_seconds": 0}}, "reward.window_seconds: it should be greater than or equal to 1"),
        ({"arms": ["a"], "control": "b"}, "control: 'b' is not among the arms"),
    ],
)
async def test_bad_settings_are_refused_and_change_nothing(api, settings, detail):
    response = await api.put("/experiments/e", json=settings)

    assert (response.status_code, response.json()["detail"][: len(detail)]) == (422, detail)
    assert (await api.get("/experiments/e")).json()["revision"] == 1


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("POST", "/choose", b"", 400, "malformed_json"),
        ("POST", "/choose", b"\xff{", 400, "malformed_json"),
        ("POST", "/choose", b"[" * 100_000, 400, "malformed_json"),
        ("POST", "/choose", b"[]", 422, "invalid"),
        ("POST", "/reward", b'{"decision_id": "x", "value": NaN}', 422, "invalid"),
        ("POST", "/choose/batch", b'{"requests": [%s0]}' % (b"0," * 10_000), 422, "invalid"),
        ("POST", "/reward/batch", b" " * (4 * 2**20 + 1), 413, "too_large"),
        ("PUT", "/experiments/e", b" " * (4 * 2**20 + 1), 413, "too_large"),
        ("PUT", "/experiments/" + "n" * 65, b"{}", 422, "invalid"),
        ("GET", "/choose", b"", 405, "method_not_allowed"),
        ("GET", "/nowhere", b"", 404, "not_found"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_every_error_is_a_problem_document(api, method, path, body, status, code):
    response = await api.request(method, path, content=body)

    assert (response.status_code, response.json()["status"], response.json()["code"]) == (
        status,
        status,
        code,
    )
    assert response.headers["content-type"] == "application/problem+json"


async def test_a_body_sent_as_curl_does_by_default_is_read_as_json(api):
    form = {"content-type": "application/x-www-form-urlencoded"}
    created = await api.put("/experiments/new", content=b'{"arms": ["a"]}', headers=form)
    chosen = await api.post("/choose", content=b'{"experiment": "new", "context": null}', headers=form)

    assert (created.status_code, chosen.json()["arm"]) == (201, "a")


async def test_a_body_saved_on_windows_is_read_and_an_empty_one_is_named(api):
    saved = await api.post("/choose", content='{\r\n"experiment": "e"}\r\n'.encode("utf-8-sig"))
    empty = await api.put("/experiments/e")

    assert saved.json()["mode"] == "policy"
    assert (empty.status_code, empty.json()["detail"]) == (400, "body: it is empty; send a JSON object")
