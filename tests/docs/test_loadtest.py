import pytest

from tests.docs.pages import run_page


@pytest.mark.system
def test_the_first_example_passes(service, tmp_path):
    assert "Passed." in run_page("docs/loadtest.md", service, tmp_path)
