"""Real servers on loopback, started and stopped by the tests."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
import redis

TOOLS = Path(__file__).parent.parent / ".tools"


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


class Redis:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(folder), "--save", ""]
        self._command = [find_program("redis-server"), *place, *options]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return self.client.ping()
        except redis.RedisError:
            return False
