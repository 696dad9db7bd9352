"""A connection that stalls is closed, and one that is only slow is not."""

import socket
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

from tests.served import Served, id_of
from tests.servers import wait_for
from tests.texts import diary, held


def connect(served, sent):
    connection = socket.create_connection(("127.0.0.1", urlsplit(served.url).port), timeout=30)
    connection.sendall(sent.encode())
    return connection


def is_closed(connection, then=b""):
    connection.settimeout(0.05)
    try:
        with suppress(TimeoutError):
            connection.sendall(then)
            while connection.recv(1 << 20):
                pass
            return True
    except ConnectionError:
        return True
    return False


def test_stalled_connections_are_closed_while_slow_uploads_and_event_streams_live_on(site, model, gate):
    site.configure(stall_seconds=2)
    model.script = held(gate)
    client = (served := Served(site)).client()
    events = client.events(id_of(client.submit(client.upload(diary(1)))))
    next(events)
    half = "POST /v1/resources?name=half.txt HTTP/1.1\r\nHost: localhost\r\n"
    upload = f"{half}Authorization: Bearer {client.token}\r\nContent-Length: 100\r\n\r\nAda"
    after_a_request = "GET /v1/jobs HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(served, sent)) for sent in ("", half, upload, after_a_request)]
        assert stalled[-1].recv(12) == b"HTTP/1.1 401"
        stalled[-1].sendall(half.encode())
        dripping = stack.enter_context(connect(served, half))
        assert not any(map(is_closed, stalled))
        wait_for(lambda: is_closed(dripping, then=b"a") and all(map(is_closed, stalled)))

    def slowly():
        for _ in range(10):
            yield b"Ada. "
            time.sleep(0.5)

    assert site.library.data(client.upload(slowly(), name="slow.txt")) == b"Ada. " * 10
    gate.set()
    assert [*events][-1]["status"] == "complete"
    assert {one.name for one in site.library.resources()} == {"document.txt", "slow.txt"}
    assert "Traceback" not in served.process.output()
