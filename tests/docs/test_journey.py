import re

import pytest

from tests.docs.pages import run_page


def test_the_checkout_page_finds_the_tour(service, tmp_path):
    printed = run_page("docs/how-to/journey.md", service, tmp_path)

    found = {line[0]: line[1:] for line in re.findall(r"(\w+): ([\w-]+), worth ([\d.]+)", printed)}
    assert (found["landing"][0], found["payment"][0]) == ("tour", "one-page")
    assert float(found["landing"][1]) == pytest.approx(0.8 * 0.95 * 0.7, abs=0.15)
