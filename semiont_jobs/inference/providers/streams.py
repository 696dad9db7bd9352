"""What the providers' connections, streams and stop reasons have in common."""

import functools
import re
import ssl

from semiont_jobs.inference.client import Reply, StopReason
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.wire import JsonObject

CONNECT_SECONDS = 10
"""The only timeout of a client. A read has none: the call's deadline covers the whole of it."""
LONGEST_TOKEN = 64
"""The most characters that a token has, as an average over a whole answer."""

_THINKING = re.compile(r"\s*<(think|thinking)>.*?(</\1>\s*|\Z)", re.IGNORECASE | re.DOTALL)
_STOPS: dict[StopReason, tuple[str, ...]] = {
    "end": ("stop", "end_turn", "stop_sequence", "eos", "eos_token"),
    "length": ("length", "max_tokens", "model_length", "model_context_window_exceeded"),
    "refusal": ("refusal",),
    "filter": ("content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii"),
    "broken": ("", "error", "insufficient_system_resource", "aborted", "abort"),
}
"""There is one table, because a gateway passes on the words of whichever provider is behind it."""


@functools.cache
def tls_context() -> ssl.SSLContext:
    """One context for the process, since loading the certificates takes longer than a small job."""
    import httpx

    return httpx.create_ssl_context()


class Collected:
    """What a stream has said so far, from a server that may ignore the output limit."""

    def __init__(self, limit: int, dropped_temperature: bool = False) -> None:
        self.parts: list[str] = []
        self.stop: str | None = None
        """The stop reason, in the provider's words."""
        self.usage: JsonObject = {}
        """The provider's reports so far, from which, with the tier, `tokens` is read."""
        self.tier: str | None = None
        self.tokens: Tokens | None = None
        self.is_refused = False
        self._limit = limit
        self._dropped_temperature = dropped_temperature
        self._has_thought = False
        self._room = limit * LONGEST_TOKEN

    def add(self, part: str | None) -> None:
        if part:
            self.parts.append(part)
            self._room -= len(part)

    def think(self, part: str | None) -> None:
        if part:
            self._has_thought = True
            self._room -= len(part)

    @property
    def overflows(self) -> bool:
        return self._room < 0

    def reply(self, stop: StopReason, tokens: Tokens | None = None) -> Reply:
        """The answer without its thinking."""
        text = "".join(self.parts)
        if inline := _THINKING.match(text):
            text = text[inline.end() :]
        # Some servers show nothing of the thinking but its tokens.
        is_hidden = tokens and (tokens.reasoning or (not text and tokens.output >= self._limit))
        if stop == "length" and not text.strip() and (inline or self._has_thought or is_hidden):
            stop = "thinking"
        return Reply(
            text, stop, tokens, dropped_temperature=self._dropped_temperature, output_limit=self._limit
        )


def stop_of(said: object) -> StopReason:
    """Our word for a stop reason. Gemini puts the cause after its own, as in `content_filter: RECITATION`."""
    word = str(said or "").partition(":")[0].strip().lower()
    return next((stop for stop, words in _STOPS.items() if word in words), "unknown")
