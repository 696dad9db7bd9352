"""A proxy in front of a real model that keeps every answer, so that a rerun asks only what is new."""

import contextlib
import hashlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Recording:
    address: str = ""
    calls: int = 0
    output_tokens: int = 0


def written_tokens(body):
    """From the last line of an answer, in Ollama's format or in OpenAI's."""
    last = json.loads(body.splitlines()[-1])
    return last.get("eval_count") or last.get("usage", {}).get("completion_tokens")


@contextlib.contextmanager
def recording(upstream, folder):
    folder.mkdir(parents=True, exist_ok=True)
    seen = Recording()

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"]))
            path, status = folder / hashlib.sha256(self.path.encode() + request).hexdigest(), 200
            if path.exists():
                body = path.read_bytes()
            else:
                reply = httpx.post(upstream + self.path, content=request, timeout=None)
                body, status = reply.content, reply.status_code
                if reply.is_success:
                    path.write_bytes(body)
            if tokens := written_tokens(body):
                seen.calls, seen.output_tokens = seen.calls + 1, seen.output_tokens + tokens
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        seen.address = f"http://127.0.0.1:{server.server_port}"
        try:
            yield seen
        finally:
            server.shutdown()
