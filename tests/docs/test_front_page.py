from tests.docs.pages import run_page


def test_the_front_page_learns_each_readers_topic_and_its_log_can_be_evaluated(service, tmp_path):
    printed = run_page("docs/how-to/front-page.md", service, tmp_path)

    assert '"outcome":"accepted"' in printed
    assert "phone is shown first: sport-breaking" in printed
    assert "desk is shown first: money-breaking" in printed
    assert len((tmp_path / "frontpage.jsonl").read_text().splitlines()) == 3 * (30 * 200 + 1)
    assert "linucb" in printed
