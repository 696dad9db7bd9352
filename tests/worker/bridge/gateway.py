"""A stand-in for Semiont's gateway and its issuer, over real HTTP and SSE on loopback."""

import email
import email.policy
import json
import queue
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from semiont.identity import agent_did

from tests.worker.bridge.dispatcher import CHANNELS, Dispatcher, RefusalError

SECRET = "the-client-secret"
FAILURES = {"job:claim": "job:claim-failed", "mark:commit": "mark:commit-failed"}


class Gateway(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ks = Dispatcher(self.broadcast)
        self.lock = threading.RLock()
        self.tokens, self.streams = {}, []
        self.lose = lambda channel: False
        """Whether to carry out a request and lose its reply."""
        self.linger = lambda channel: None
        """Called between taking a message in and saying so."""
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def broadcast(self, channel, payload, client=None, correlation_id=None):
        frame = {
            "channel": channel,
            "payload": payload,
            **({"correlationId": correlation_id} if correlation_id else {}),
        }
        for subscription, frames in [*self.streams]:
            if channel in subscription["global"] and client in (None, subscription["clientId"]):
                frames.put(json.dumps(frame))

    def drop_streams(self):
        for _, frames in [*self.streams]:
            frames.put(None)

    def close(self):
        self.drop_streams()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        """Quiet."""

    def do_GET(self):
        ks = self.server.ks
        match self.path.split("/")[1:]:
            case [".well-known", "openid-configuration"]:
                self.answer(200, {"token_endpoint": f"{self.server.url}/token"})
            case _ if not self.agent():
                self.answer(401, {"error": "expired"})
            case ["resources", name, "jsonld"] if name in ks.resources:
                self.answer(200, {"resource": ks.descriptor(name), "annotations": []})
            case ["resources", name, "anchored-text"] if name in ks.resources:
                self.answer(200, ks.resources[name]["anchored"])
            case ["resources", name] if name in ks.resources:
                self.answer(200, ks.resources[name]["data"], ks.resources[name]["mediaType"])
            case _:
                self.answer(404, {"error": "not found"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        match self.path:
            case "/token" if parse_qs(body.decode())["client_secret"] == [SECRET]:
                self.answer(200, {"access_token": "service-token", "expires_in": 300})
            case "/old/api/tokens/agent":
                self.answer(401, {"error": "Invalid agent secret"})
            case "/api/tokens/agent" if self.headers["authorization"] == "Bearer service-token":
                token, asked = f"agent-token-{uuid.uuid4().hex}", json.loads(body)
                self.server.tokens[token] = did = agent_did("kb.example", asked["provider"], asked["model"])
                self.answer(200, {"token": token, "did": did})
            case "/bus/subscribe" if self.agent():
                self.stream(json.loads(body))
            case "/bus/emit" if self.agent():
                self.emit(json.loads(body))
            case "/resources" if self.agent():
                self.upload(body)
            case "/token" | "/api/tokens/agent" | "/bus/subscribe" | "/bus/emit" | "/resources":
                self.answer(401, {"error": "unauthorized"})
            case _:
                self.answer(404, {"error": "not found"})

    def agent(self):
        return self.server.tokens.get(self.headers.get("authorization", "").removeprefix("Bearer "))

    def stream(self, subscription):
        self.server.streams.append(entry := (subscription, queue.SimpleQueue()))
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            while frame := entry[1].get():
                self.wfile.write(f"event: bus-event\nid: e-{uuid.uuid4()}\ndata: {frame}\n\n".encode())
        self.server.streams.remove(entry)

    def emit(self, message):
        channel, server = message["channel"], self.server
        with server.lock:
            try:
                if "scope" in message:
                    raise ValueError("a job's messages have no scope")
                reply = server.ks.handle(channel, message["payload"], self.agent())
                reply = reply and (reply[0], {"response": reply[1]})
                assert not reply or CHANNELS[reply[0]].decode(reply[1])
            except RefusalError as refusal:
                reply = FAILURES[channel], refusal.payload
            except (ValueError, KeyError) as error:
                server.ks.violations.append(repr(error))
                return self.answer(400, {"error": "invalid payload"})
            if reply and not server.lose(channel):
                server.broadcast(*reply, message["clientId"], message["correlationId"])
        server.linger(channel)
        return self.answer(202, {"subscribers": 1})

    def upload(self, body):
        form = email.message_from_bytes(
            f"content-type: {self.headers['content-type']}\r\n\r\n".encode() + body, policy=email.policy.HTTP
        )
        fields = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in form.iter_parts()
        }
        data, fields = fields.pop("file"), {name: value.decode() for name, value in fields.items()}
        try:
            self.server.ks.check_holder(fields.get("jobId"), fields.get("sourceResourceId"), self.agent())
        except RefusalError:
            return self.answer(403, {"error": "not the job's holder"})
        made = self.server.ks.add(data, fields["format"], **fields)
        return None if self.server.lose("upload") else self.answer(202, {"resourceId": made})

    def answer(self, status, body, media_type="application/json"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", media_type)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
