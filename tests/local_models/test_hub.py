"""Downloads from a server that treats tokens as Hugging Face does."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PINNED = "dslim/bert-base-NER"
FETCH = """
from semiont_jobs.errors import InputError
from semiont_jobs.local_models.hub import fetch
try:
    print(fetch({!r}, "config.json").read_text())
except InputError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        status = 200
        if "/resolve/" not in self.path:
            status = 404
        elif token == "hf_stale" or (not token and self.server.is_private):
            status = 401
        elif "missing" in self.path:
            status = 404
        self.server.tokens |= {token} if "/resolve/" in self.path else set()
        self.send_response(status)
        for name, value in {"etag": '"abc"', "x-repo-commit": "a" * 40, "content-length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"{}" * (self.command == "GET"))

    def do_HEAD(self):
        self.do_GET()


@pytest.mark.parametrize(
    ("name", "is_private", "token", "said", "sent"),
    [
        (PINNED, False, "hf_stale", "{}", {""}),
        (PINNED, True, "hf_good", "{}", {"", "hf_good"}),
        ("some/model", False, "hf_stale", "{}", {"hf_stale", ""}),
        ("some/model", True, "hf_good", "{}", {"hf_good"}),
        ("some/model", True, "hf_stale", "refused your token", {"hf_stale", ""}),
        ("some/missing", True, "hf_good", "unknown model", {"hf_good"}),
        ("some/missing", True, "", "unknown model", {""}),
    ],
)
def test_a_stale_token_stops_no_public_model(tmp_path, monkeypatch, name, is_private, token, said, sent):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.is_private, hub.tokens = is_private, set()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_TOKEN", token)
        for other in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN_PATH"):
            monkeypatch.delenv(other, raising=False)
        program = [sys.executable, "-c", FETCH.format(name)]
        printed = subprocess.run(program, capture_output=True, text=True, check=True).stdout
        hub.shutdown()
    assert (said in printed, "hf_stale" in printed, hub.tokens) == (True, False, sent)
