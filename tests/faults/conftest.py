import pytest

from tests.faults.stage import Stage


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as set_up:
        yield set_up
