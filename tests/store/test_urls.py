import pytest

from armwise.errors import CannotStart
from armwise.store.connection.urls import parse_url


@pytest.mark.parametrize(
    ("text", "kind", "endpoints", "name", "db"),
    [
        ("redis://cache", "server", [("cache", 6379)], "", 0),
        (" Valkey://[::1]:7000/2\n", "server", [("::1", 7000)], "", 2),
        ("unix:///run/my%20redis.sock?db=1", "server", [("/run/my redis.sock", 0)], "", 1),
        ("redis+cluster://a:7000,b", "cluster", [("a", 7000), ("b", 6379)], "", 0),
        ("rediss+sentinel://a,b:5000/main/3", "sentinel", [("a", 26379), ("b", 5000)], "main", 3),
    ],
)
def test_a_url_names_its_servers(text, kind, endpoints, name, db):
    url = parse_url(text)

    assert (url.kind, url.endpoints, url.name, url.login["db"]) == (kind, endpoints, name, db)
    assert (url.tls is not None) == text.startswith("rediss")


def test_sentinels_have_a_login_of_their_own_and_neither_is_shown():
    url = parse_url("redis+sentinel://me:p%2Fw+1@a/main?sentinel_password=p%26w+2")
    primary, sentinel = (url.connect(url.endpoints[0], sentinel=each) for each in (False, True))

    assert (primary.username, primary.password) == ("me", "p/w+1")
    assert (sentinel.username, sentinel.password) == (None, "p&w+2")
    assert "w+" not in repr(url)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("hunter2@cache:6379", "start it with redis://"),
        ("redis://:hunter2/x@cache", "%2F"),
        ("redis://me:1#hunter2@cache", "%23"),
        ("redis://me:hunter2", "cannot be read"),
        ("redis://:[hunter2@cache", "%5B"),
        ("redis://cache?password=a&hunter2=b", "the options are"),
        ("redis://:hunter2@cache?ssl_ca_certs=ca.pem", "the options are"),
        ("rediss://:hunter2@cache?ssl_ca_certs=/no/such.pem", "No such file"),
        ("redis://:hunter2@a,b", "several hosts need"),
        ("redis+sentinel://:hunter2@a,b", "name the primary"),
    ],
)
def test_a_mistyped_url_is_explained_without_being_quoted(text, advice):
    with pytest.raises(CannotStart) as refusal:
        parse_url(text)

    assert advice in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
