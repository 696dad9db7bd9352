"""semiont-jobs, a plain prompt and LangExtract on a real model that Ollama serves."""

import argparse
import json
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import httpx

from benchmarks.recording import recording

TYPES = ["Person", "Organization", "Location"]
PERSON, ORGANIZATION, LOCATION = TYPES
EXAMPLES = {
    "Ines Varga left Oslo in May to join Halden Shipping, where she met Tom Okafor.": {
        "Ines Varga": PERSON,
        "Oslo": LOCATION,
        "Halden Shipping": ORGANIZATION,
        "Tom Okafor": PERSON,
    },
    "Great service and friendly staff! The owner fixed my car in an hour.": {},
    "Priya, we ate at Marlowe's Grill near Lake Bled. Please send Dev the report from UNESCO.": {
        "Priya": PERSON,
        "Marlowe's Grill": ORGANIZATION,
        "Lake Bled": LOCATION,
        "Dev": PERSON,
        "UNESCO": ORGANIZATION,
    },
}
"""For the peers. Where one has a single example, it is the first."""
TASK = f"List the named entities ({', '.join(TYPES)}) in the text."
WINDOW = 8192
"""The one that our jobs ask for. Ollama loads the model again for another."""
OUTPUT_TOKENS = 512
"""For a peer's answer. A small model can repeat itself until its window is full."""


def ours(texts, model, address, shape=None):
    from benchmarks.rig import installation

    outcomes = Counter()
    with installation(model=f"ollama:{model}", verify_yield=None, answer_shape=shape) as site:
        site._monkeypatch.setenv("OLLAMA_HOST", address)
        for text in texts:
            job = site.run(site.job(text, TYPES))
            warnings = job.result.get("warnings", ()) if job.status == "complete" else ()
            outcomes.update([job.status, *(one["code"] for one in warnings)])
            marks = site.library.marks(job.params["resourceId"], job=job.id)
            yield {(one.start, one.end, one.label) for one in marks}
    print(f"Jobs and their warnings: {dict(outcomes)}", file=sys.stderr)


def plain(texts, model, address):
    """One sentence, one example as two turns, and each name marked wherever it stands."""
    fields = {"name": {"type": "string"}, "type": {"type": "string", "enum": TYPES}}
    item = {"type": "object", "properties": fields, "required": [*fields]}
    entities = {"type": "array", "maxItems": 30, "items": item}
    example, names = next(iter(EXAMPLES.items()))
    answer = json.dumps({"entities": [{"name": name, "type": kind} for name, kind in names.items()]})
    for text in texts:
        turns = ("system", TASK), ("user", example), ("assistant", answer), ("user", text)
        request = {
            "model": model,
            "messages": [{"role": role, "content": content} for role, content in turns],
            "format": {"type": "object", "properties": {"entities": entities}, "required": ["entities"]},
            "options": {"temperature": 0, "num_predict": OUTPUT_TOKENS, "num_ctx": WINDOW},
            "stream": False,
        }
        said = httpx.post(f"{address}/api/chat", json=request, timeout=None).json()["message"]["content"]
        # By pattern, so that an answer which was cut off still counts.
        kinds = dict(reversed(re.findall(r'"name":\s*"([^"]+)",\s*"type":\s*"(\w+)"', said)))
        pattern = "|".join(map(re.escape, sorted(kinds, key=len, reverse=True)))
        found = re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)", text) if kinds else ()
        yield {(*one.span(), kinds[one[0]]) for one in found}


def langextract(texts, model, address, *, examples=1, piece=1000, has_schema=False):
    import langextract as lx
    from langextract.prompt_validation import PromptValidationLevel

    shown = [
        lx.data.ExampleData(text, [lx.data.Extraction(kind, name) for name, kind in names.items()])
        for text, names in [*EXAMPLES.items()][:examples]
    ]
    server = {"temperature": 0, "max_output_tokens": OUTPUT_TOKENS} | (
        {"api_key": "unused", "base_url": f"{address}/v1", "max_workers": 1}
        if has_schema
        else {"model_url": address, "timeout": 3600, "num_ctx": WINDOW}
    )
    config = lx.factory.ModelConfig(model, "openai" if has_schema else "ollama", server)
    for text in texts:
        found = lx.extract(
            text,
            f"{TASK} Use the exact text, in order of appearance.",
            shown,
            config=config,
            max_char_buffer=piece,
            show_progress=False,
            # Its check of the examples raises on one that has no names.
            prompt_validation_level=PromptValidationLevel.OFF,
        )
        yield {
            (one.char_interval.start_pos, one.char_interval.end_pos, one.extraction_class)
            for one in found.extractions
            if one.char_interval and one.extraction_class in TYPES
        }


CONTENDERS = {
    "ours": ours,
    "ours-compact": partial(ours, shape="compact"),
    "plain": plain,
    "langextract": langextract,
    "langextract-schema": partial(langextract, has_schema=True),
    "langextract-short": partial(langextract, examples=3, piece=640),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path)
    parser.add_argument("--model", default="smol")
    parser.add_argument("--ollama", default="http://127.0.0.1:11434")
    parser.add_argument("--answers", type=Path, required=True, help="the folder that keeps them")
    parser.add_argument("--documents", default="::5", help="a slice of the file; by default every fifth")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    options = parser.parse_args()
    chosen = slice(*(int(part) if part else None for part in options.documents.split(":")))
    documents = [*map(json.loads, options.gold.read_text("utf-8").splitlines())][chosen]
    labels = [
        {(one["start"], one["end"], one["type"]) for one in document["entities"] if one["type"] in TYPES}
        for document in documents
    ]
    labelled = sum(map(len, labels))
    print(f"{len(documents)} documents, {labelled} mentions\n")
    print("| | Precision | Recall | F1 | Calls | Tokens out |", "| --- " * 6 + "|", sep="\n")
    for name in options.only:
        with recording(options.ollama, options.answers) as seen:
            marks = [*CONTENDERS[name]([one["text"] for one in documents], options.model, seen.address)]
        right = 100 * sum(len(found & wanted) for found, wanted in zip(marks, labels, strict=True))
        marked = sum(map(len, marks))
        scores = right / (marked or 1), right / labelled, 2 * right / (marked + labelled)
        cells = name, *(f"{one:.1f}" for one in scores), str(seen.calls), f"{seen.output_tokens:,}"
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
