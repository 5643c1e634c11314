from tests.docs.pages import run_page


def test_the_ab_test_page_ends_with_the_winner_pinned(service, tmp_path):
    printed = run_page("docs/how-to/ab-test.md", service, tmp_path)

    assert "winner: 'express' beats every other arm" in printed
    assert "Warning:" not in printed
    with service.client() as client:
        decision = client.post("/choose", json={"experiment": "checkout", "user_id": "u1"}).json()
    assert (decision["arm"], decision["mode"]) == ("express", "pinned")
