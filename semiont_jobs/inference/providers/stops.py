"""From a provider's stop reason to ours, for streams and batches alike.

There is one table, because a gateway passes on the words of whichever provider is behind it.
"""

from semiont_jobs.inference.client import StopReason

_WORDS: dict[StopReason, tuple[str, ...]] = {
    "end": ("stop", "end_turn", "stop_sequence", "eos", "eos_token"),
    "length": ("length", "max_tokens", "model_length", "model_context_window_exceeded"),
    "refusal": ("refusal",),
    "filter": ("content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii"),
    "broken": ("", "error", "insufficient_system_resource", "aborted", "abort"),
}


def stop_of(said: object) -> StopReason:
    """Our word for a stop reason. Gemini puts the cause after its own, as in `content_filter: RECITATION`."""
    word = str(said or "").partition(":")[0].strip().lower()
    return next((stop for stop, words in _WORDS.items() if word in words), "unknown")
