import pytest


@pytest.mark.parametrize(
    ("method", "path", "statuses"),
    [
        ("GET", "/healthz", [200, 200, 200, 200]),
        ("GET", "/readyz", [200, 200, 200, 200]),
        ("GET", "/openapi.json", [200, 200, 200, 200]),
        ("GET", "/metrics", [401, 401, 200, 200]),
        ("POST", "/choose", [401, 401, 400, 400]),
        ("POST", "/reward/batch", [401, 401, 400, 400]),
        ("POST", "/ofrep/v1/evaluate/flags/e", [401, 401, 404, 404]),
        ("GET", "/experiments", [401, 401, 403, 200]),
        ("GET", "/experiments/e/log", [401, 401, 403, 404]),
        ("DELETE", "/experiments/e", [401, 401, 403, 404]),
    ],
)
async def test_each_route_takes_the_keys_that_it_should(world, method, path, statuses):
    api = await world.replica(api_key="old, new", admin_key="boss")
    attempts = [{}, *({"authorization": f"Bearer {key}"} for key in ("", "new", "boss"))]

    assert [(await api.request(method, path, headers=each)).status_code for each in attempts] == statuses


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "127.0.0.1:9"}, 200),
        ({"host": "[::1]:9"}, 200),
        ({"origin": "http://localhost:8000"}, 200),
        ({"origin": "https://elsewhere.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost.elsewhere.example"}, 403),
    ],
)
async def test_without_keys_a_foreign_page_or_host_is_refused(api, headers, status):
    assert (await api.get("/experiments", headers=headers)).status_code == status
    assert (await api.post("/choose/batch", json={"requests": []}, headers=headers)).status_code == status
