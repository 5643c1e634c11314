import pytest


@pytest.fixture(params=["fakeredis", "redis"])
def store_kind(request):
    """The store's contract holds on both."""
    return request.param
