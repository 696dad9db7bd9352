"""The entity types that a recogniser knows."""

import functools
import json

from semiont_jobs.errors import InputError
from semiont_jobs.local_models.hub import fetch

_NAMES = {
    "per": "Person",
    "org": "Organization",
    "organisation": "Organization",
    "loc": "Location",
    "misc": "Miscellaneous",
}
_PIPELINE_LABELS = {
    "Person": ("persname", "prs", "ps"),
    "Organization": ("gpeorg", "og", "orgname"),
    "Location": ("fac", "facility", "geogname", "gpe", "gpeloc", "lc", "placename"),
}
"""What spaCy's pipelines call them beside the above, as `_bare` spells it."""
_KNOWN = {"dslim/bert-base-NER": ("Person", "Organization", "Location", "Miscellaneous")}
"""The default model's types, so that a job can be checked before anything is downloaded."""


def type_of(name: str) -> str:
    """One spelling for a user's entity type and a model's label."""
    return _NAMES.get(name.lower(), name.capitalize())


def pipeline_type_of(label: str) -> str:
    """Our type for a spaCy pipeline's label, or else the label itself."""
    for kind, names in _PIPELINE_LABELS.items():
        if _bare(label) in names or type_of(label) == kind:
            return kind
    return _NAMES.get(label.lower(), label)


@functools.lru_cache(maxsize=4096)
def is_of_type(label: str, name: str) -> bool:
    """Whether a user's entity type takes in a pipeline's label. `Location` and `GPE` both take in `GPE`."""
    return _bare(type_of(name)) in (_bare(label), _bare(pipeline_type_of(label)))


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def known_types(model: str) -> tuple[str, ...]:
    return _KNOWN.get(model) or tuple(dict.fromkeys(kind for _, kind in labels(model) if kind))


@functools.cache
def labels(model: str) -> list[tuple[bool, str | None]]:
    """For each output of the model: whether it begins an entity, and of which type."""
    config = json.loads(fetch(model, "config.json").read_bytes())
    if config.get("architectures") != ["BertForTokenClassification"] or config.get("hidden_act") != "gelu":
        raise InputError(f"local:{model} is not a BERT entity recogniser (BertForTokenClassification)")
    by_number = config["id2label"]
    names = [by_number[str(number)] for number in range(len(by_number))]
    return [
        (name.startswith("B-"), None if name == "O" else type_of(name.split("-", 1)[-1])) for name in names
    ]
