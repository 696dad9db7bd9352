"""The peers, each run in a process of its own: python -m benchmarks.peers TASK.json RESULT.json"""

import asyncio
import json
import os
import sys
import time
from pathlib import Path

import openai

REFERENCE_PIECE = 4 * 4499
"""Characters: Semiont's budget for a large window at its assumed rate."""
REFERENCE_OVERLAP = 256
REFERENCE_TYPES_AT_ONCE = 4


def describe(one):
    return (
        f"{one['name']}: {one['description']} Examples: {', '.join(one['examples'])}"
        if "description" in one
        else one["name"]
    )


def langextract(text, types, best_piece):
    import langextract as lx
    from langextract.core.tokenizer import UnicodeTokenizer

    words = [one.get("examples", ["Anon"])[0] for one in types]
    shown = [lx.data.Extraction(one["name"], word) for one, word in zip(types, words, strict=True)]
    server = {
        "api_key": "unused",
        "base_url": os.environ["OPENAI_BASE_URL"],
        "max_workers": 16 if best_piece else 10,
    }
    # One batch for the whole text, or each would wait for its slowest call.
    best = {
        "max_char_buffer": best_piece,
        "batch_length": 10_000,
        "max_workers": 16,
        "tokenizer": UnicodeTokenizer(),
    }
    began = time.monotonic()
    document = lx.extract(
        text,
        prompt_description="Extract these entities, as written and in order.\n"
        + "\n".join(map(describe, types)),
        examples=[lx.data.ExampleData(", ".join(words), shown)],
        config=lx.factory.ModelConfig(model_id="scripted", provider="openai", provider_kwargs=server),
        show_progress=False,
        **(best if best_piece else {}),
    )
    placed = [one for one in document.extractions if one.char_interval]
    return [
        (one.char_interval.start_pos, one.char_interval.end_pos, one.extraction_class) for one in placed
    ], began


def reference_pieces(text):
    start = 0
    while start + REFERENCE_PIECE < len(text):
        window = text[start : start + REFERENCE_PIECE]
        cuts = [window.rfind(mark) + len(mark) for mark in ("\n\n", ". ", " ")]
        end = start + next((cut for cut in cuts if cut > REFERENCE_PIECE // 2), REFERENCE_PIECE)
        yield text[start:end]
        start = end - REFERENCE_OVERLAP
    yield text[start:]


async def reference(text, types):
    """Semiont's design, and not its code. Its pieces keep their first size, and are never split."""
    from semiont.annotations import QuotedText, reconcile

    client, slots, spans = openai.AsyncOpenAI(), asyncio.Semaphore(REFERENCE_TYPES_AT_ONCE), []
    fields = {name: {"type": "string"} for name in ("exact", "entityType", "prefix", "suffix")}
    schema = {"type": "array", "items": {"type": "object", "properties": fields, "required": [*fields]}}

    async def ask(task, one, piece, **options):
        messages = [
            {"role": "system", "content": f"{task}\nEntity type: {describe(one)}"},
            {"role": "user", "content": piece},
        ]
        return json.loads(
            (await client.chat.completions.create(model="scripted", messages=messages, **options))
            .choices[0]
            .message.content
        )

    async def detect(one):
        task = (
            "List every mention by name of this type, each copied exactly, with the 64 characters before "
            "and after it."
        )
        async with slots:
            for piece in reference_pieces(text):
                items = await ask(
                    task,
                    one,
                    piece,
                    response_format={
                        "type": "json_schema",
                        "json_schema": {"name": "answer", "schema": schema},
                    },
                )
                await ask("How many mentions of this type are there? Give the number.", one, piece)
                placed = (
                    reconcile(
                        text, QuotedText(exact=item["exact"], prefix=item["prefix"], suffix=item["suffix"])
                    )
                    for item in items
                )
                spans.extend((span.start, span.end, one["name"]) for span in placed if span)

    began = time.monotonic()
    await asyncio.gather(*map(detect, types))
    return spans, began


if __name__ == "__main__":
    task = json.loads(Path(sys.argv[1]).read_text())
    if task["peer"] == "reference":
        found, since = asyncio.run(reference(task["text"], task["types"]))
    else:
        found, since = langextract(task["text"], task["types"], task["piece"])
    Path(sys.argv[2]).write_text(json.dumps({"spans": found, "seconds": time.monotonic() - since}))
