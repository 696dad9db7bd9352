"""The texts on which `check` scores a model. They are model-labelled, and none is in a prompt."""

import re
from collections.abc import Sequence

from semiont_jobs.wire import WireModel

SENTENCE = "Marie Curie was born in Warsaw, and later worked with Henri Becquerel."
"""The text for the trial of each kind of call."""
TEXTS = (
    "The Red Cross was founded in Geneva after Henry Dunant saw the wounded at Solferino. Dunant later lost "
    "his fortune, and lived for years in a hospice at Heiden.",
    "Good morning! The parcel reached Lisbon on Tuesday, but customs held it. Could you ask Siemens or "
    "Maersk for a new invoice? Otherwise it goes back to Rotterdam.",
    "The committee met twice and decided nothing. Prices rose again in March, and the tenants are unhappy.",
    "At Harvard University, Cecilia Payne showed what stars are made of. Harlow Shapley had brought her from "
    "England, and she stayed in Massachusetts for life.",
)
NAMES = {
    "Person": ["Marie Curie", "Henri Becquerel", "Henry Dunant", "Dunant", "Cecilia Payne", "Harlow Shapley"],
    "Organization": ["Red Cross", "Siemens", "Maersk", "Harvard University"],
    "Location": [
        "Warsaw",
        "Geneva",
        "Solferino",
        "Heiden",
        "Lisbon",
        "Rotterdam",
        "England",
        "Massachusetts",
    ],
}

Mentions = set[tuple[int, int, str]]


class Accuracy(WireModel):
    """A score by exact span and type, from 0 to 100."""

    precision: float
    recall: float
    f1: float


def labels(text: str) -> Mentions:
    kinds = {name: kind for kind, names in NAMES.items() for name in names}
    return {(*one.span(), kinds[one[0]]) for one in re.finditer("|".join(kinds), text)}


def accuracy(found: Sequence[Mentions]) -> Accuracy:
    """Score what was found in each of the texts."""
    wanted = [*map(labels, TEXTS)]
    right = 100 * sum(len(own & labelled) for own, labelled in zip(found, wanted, strict=True))
    marked, labelled = sum(map(len, found)), sum(map(len, wanted))
    return Accuracy(
        precision=round(right / (marked or 1), 1),
        recall=round(right / labelled, 1),
        f1=round(2 * right / (marked + labelled), 1),
    )
