"""From `export --format jsonl` to spaCy's format: python to_spacy.py IN.jsonl OUT.spacy [LANGUAGE]"""

import json
import sys
from pathlib import Path

import spacy
from spacy.tokens import DocBin
from spacy.util import filter_spans

source, target, language = [*sys.argv[1:], "en"][:3]
nlp, documents = spacy.blank(language), DocBin()
nlp.max_length = 50_000_000
with Path(source).open(encoding="utf-8") as lines:
    for record in map(json.loads, lines):
        document = nlp.make_doc(record["text"])
        # spaCy's entities are whole tokens, and never overlap.
        spans = [
            document.char_span(one["start"], one["end"], one["type"], alignment_mode="expand")
            for one in record["entities"]
        ]
        document.ents = filter_spans(filter(None, spans))
        documents.add(document)
documents.to_disk(target)
