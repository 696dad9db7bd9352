"""Real servers on loopback, started and stopped by the tests."""

import itertools
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx
import kombu
import kombu.pools
import psycopg
import pytest
import redis

TOOLS = Path(__file__).parent.parent / ".tools"


def get(url, **options):
    """On a busy machine, httpx's own 5 s are too few."""
    return httpx.get(url, timeout=60, **options)


def wait_for(condition, timeout=60, interval=0.02):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(interval)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def find_program(name):
    return shutil.which(name, path=TOOLS / name / "bin") or shutil.which(name) or pytest.skip(f"no {name}")


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def certify(folder):
    """The files of a new CA, and of a certificate and key that it issues for `localhost` alone."""
    import trustme

    authority, (ca, server) = trustme.CA(), (folder / "ca.pem", folder / "server.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(server)
    return ca, server


class Redis:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(folder), "--save", ""]
        self._command = [find_program("redis-server"), *options, *place]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)
        return self

    def limit(self, times):
        """Set `maxmemory` to so many times what is in use. 0 lifts it."""
        self.client.config_set("maxmemory", int(self.client.info("memory")["used_memory"] * times))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.RedisError:
            return False


class Relay:
    """The network between a Redis and its clients. A fault strikes the open connections, not later ones."""

    def __init__(self, server):
        self._port, self._silenced, self._open = server.port, set(), set()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=500)
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self):
        """Leave them half dead: open at both ends, with nothing getting through."""
        self._silenced |= self._open.copy()

    def cut(self):
        for client in self._open.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        self._open.add(client)
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._port)) as server:
            ends, poller = (
                {client.fileno(): (client, server), server.fileno(): (server, client)},
                select.poll(),
            )
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                poller.register(end, select.POLLIN)
            while data := (pair := ends[poller.poll()[0][0]])[0].recv(65536):
                if client not in self._silenced:
                    pair[1].sendall(data)
        self._open.discard(client)


class RabbitMQ:
    """With a consumer timeout of two seconds, so that any message held for a job would show."""

    def __init__(self, folder):
        port, self._epmd_port = free_port(), free_port()
        self.url = f"amqp://127.0.0.1:{port}//"
        self._program = Path(find_program("rabbitmq-server"))
        self.tls_port, (self.ca_file, certificate) = free_port(), certify(folder)
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
            "consumer_timeout = 2000\n"
            f"listeners.ssl.1 = 127.0.0.1:{self.tls_port}\nssl_options.verify = verify_none\n"
            f"ssl_options.certfile = {certificate}\nssl_options.keyfile = {certificate}\n"
        )
        (folder / "plugins").write_text("[].")
        self.log = (folder / "log" / "test@localhost.log").read_text
        self._environ = os.environ | {
            "PATH": f"{self._program.parent}:{os.environ['PATH']}",
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._epmd_port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "log"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": (
                "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -rabbit channel_tick_interval 500"
            ),
        }

    def start(self):
        quiet = {
            "env": self._environ,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "start_new_session": True,
        }
        self._processes = [subprocess.Popen([program], **quiet) for program in ("epmd", self._program)]
        wait_for(lambda: self._answers() or self._processes[1].poll() is not None, 120, 0.2)
        assert self._answers()
        return self

    def kill(self):
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def clear(self):
        # A pooled connection remembers what it has declared.
        kombu.pools.reset()
        with kombu.Connection(self.url) as connection:
            for name in ("", ".work", ".dead", ".generation", ".generation.work"):
                connection.default_channel.queue_delete(f"semiont_jobs{name}")

    def _answers(self):
        with suppress(Exception), kombu.Connection(self.url) as connection:
            return connection.ensure_connection(max_retries=0)
        return False


class PostgreSQL:
    def __init__(self):
        self._programs = TOOLS / "pgvector" / "bin"
        if not self._programs.exists():
            pytest.skip("no PostgreSQL with pgvector")
        self._folder, self._port, self._databases = Path(tempfile.mkdtemp()), free_port(), itertools.count()
        # PostgreSQL refuses to run as root, and another user may be unable to reach this checkout.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.copytree(
                self._programs.parent, self._folder / "programs", symlinks=True, copy_function=_link_or_copy
            )
            self._programs = self._folder / "programs" / "bin"
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C"
        ).wait()

    def start(self):
        # Autovacuum would visit the database of every earlier test, each minute.
        options = ["-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-F", "-c", "autovacuum=off"]
        self.process = self._run("postgres", *options)
        wait_for(lambda: self._execute("SELECT 1"))
        return self

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self, copy_of="/template1"):
        name = f"library{next(self._databases)}"
        assert self._execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return f"postgresql://test@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        return subprocess.Popen(
            command, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def _execute(self, statement):
        address = f"postgresql://test@127.0.0.1:{self._port}/postgres"
        with suppress(psycopg.OperationalError), psycopg.connect(address, autocommit=True) as connection:
            return connection.execute(statement)
        return None
