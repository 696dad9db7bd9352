import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.servers import wait_for


def drain(site, received, done):
    with site.app.connection_for_read() as connection:
        connection.transport.polling_interval = 0.001
        queue = connection.SimpleQueue("numbers", no_ack=True).queue
        with connection.Consumer([queue], callbacks=[lambda body, _: received.append(body)], no_ack=True):
            while not done.is_set():
                with suppress(TimeoutError):
                    connection.drain_events(timeout=0.05)


def send(site, *bodies):
    with site.app.connection_for_write() as connection, connection.SimpleQueue("numbers") as queue:
        for body in bodies:
            queue.put(body)


def take(site):
    with (
        site.app.connection_for_read() as connection,
        connection.SimpleQueue("numbers", no_ack=True) as queue,
    ):
        return queue.get_nowait().payload


def test_racing_consumers_get_each_message_once(site):
    received, done = [], threading.Event()
    site.app.finalize()
    with ThreadPoolExecutor(3) as pool:
        consumers = [pool.submit(drain, site, received, done) for _ in range(3)]
        try:
            send(site, *range(1500))
            wait_for(lambda: len(received) >= 1500 or any(consumer.done() for consumer in consumers))
        finally:
            done.set()
    assert [consumer.result() for consumer in consumers] == [None] * 3
    assert sorted(received) == list(range(1500))


def test_a_message_outlives_a_consumer_that_dies_while_receiving_it(site):
    send(site, 7)
    site.python(
        "import os; from semiont_jobs import app\n"
        "connection = app.connection_for_read()\n"
        "queue = connection.SimpleQueue('numbers').queue\n"
        "with connection.Consumer([queue], callbacks=[lambda *_: os._exit(0)]):\n"
        "    connection.drain_events(timeout=30)"
    )
    assert take(site) == 7


def test_unreadable_messages_and_stale_events_are_cleared_away(site):
    send(site, 7)
    folder = site.folder / "home" / "broker" / "messages"
    (folder / "0_a.numbers.msg").write_text("{not json")
    for name in ("0_b.numbers.msg", "0_c.semiont_jobs.celeryev.gone.msg"):
        (folder / name).touch()
        os.utime(folder / name, (time.time() - 3600,) * 2)
    assert take(site) == 7
    assert list(folder.iterdir()) == []
