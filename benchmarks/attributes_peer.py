"""LangExtract on a type with attributes: python attributes_peer.py TASK.json RESULT.json"""

import json
import os
import sys
from pathlib import Path

import langextract as lx
from langextract.core.tokenizer import UnicodeTokenizer

task = json.loads(Path(sys.argv[1]).read_text())
kind, example = task["type"], task["example"]
shown = [
    lx.data.Extraction(one["type"], example["text"][one["start"] : one["end"]], attributes=one["attributes"])
    for one in example["entities"]
]
attributes = [
    f"{name}: {one['description']} {' or '.join(one.get('values', ()))}"
    for name, one in kind["attributes"].items()
]
best = {"max_char_buffer": task["piece"], "tokenizer": UnicodeTokenizer()} if task["piece"] else {}
server = {"api_key": "unused", "base_url": os.environ["OPENAI_BASE_URL"]}
document = lx.extract(
    task["text"],
    prompt_description="\n".join(
        [
            "Extract these entities, as written and in order.",
            f"{kind['name']}: {kind['description']}",
            *attributes,
        ]
    ),
    examples=[lx.data.ExampleData(example["text"], shown)],
    config=lx.factory.ModelConfig(model_id="scripted", provider="openai", provider_kwargs=server),
    show_progress=False,
    **best,
)
found = [
    {
        "start": one.char_interval.start_pos,
        "end": one.char_interval.end_pos,
        "attributes": {name: {"value": value} for name, value in (one.attributes or {}).items() if value},
    }
    for one in document.extractions
    if one.char_interval
]
Path(sys.argv[2]).write_text(json.dumps(found))
