import socket


def test_replies_come_whole_and_in_order_with_or_without_a_body(service):
    with service.client() as http:
        http.put("/experiments/e", json={})
    paths = ["HEAD /openapi.json", "GET /experiments/e/log", "GET /nowhere", "GET /healthz", "HEAD /docs"]
    endings = ["\r\n"] * 4 + ["connection: close\r\n\r\n"]
    sent = "".join(
        f"{path} HTTP/1.1\r\nhost: localhost\r\n{end}" for path, end in zip(paths, endings, strict=True)
    )

    with socket.create_connection(("127.0.0.1", service.port), timeout=20) as connection:
        connection.sendall(sent.encode())
        with connection.makefile("rb") as stream:
            replies = stream.read().split(b"HTTP/1.1 ")[1:]

    assert [reply[:3] for reply in replies] == [b"200", b"200", b"404", b"200", b"200"]
    assert replies[3].endswith(b'{"status":"ok"}')
