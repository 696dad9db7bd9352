"""Generated notes on medication, with labels. Drugs and doses repeat, often within a sentence."""

import random
import string
import tomllib
from pathlib import Path

from semiont_jobs.checkpoint import Value
from semiont_jobs.detection.attributes import written

EXAMPLES = Path(__file__).parents[1] / "examples"
MEDICATION = {
    "name": "Medication",
    **tomllib.loads((EXAMPLES / "medications.toml").read_text())["Medication"],
}
WORDS = {
    "drug": ["aspirin", "metformin", "lisinopril", "warfarin", "folic acid", "insulin glargine"],
    "dose": ["5 mg", "2.5 mg", "10 mg", "110 mg", "500 mg"],
    "frequency": ["daily", "twice daily", "at night", "as needed"],
}
CLAUSES = [
    "takes {drug} {dose} {frequency}",
    "was given {dose} of {drug}",
    "continues {drug}, which the clinic has lately set at {dose}",
    "uses {drug} {frequency}",
    "asked about {drug}. After a long talk about its risks, we agreed on {dose} {frequency}",
    "denies taking {drug}",
]
OTHER = ["Sleep is better. ", "The wound is clean and dry, with no swelling. ", "Walks daily 🙂. ", "\n\n"]


def notes(visits, seed=0):
    chance, text, entities = random.Random(seed), "", []
    for visit in range(visits):
        text += f"At visit {visit} the patient "
        for ending in [", and "] * chance.randrange(2) + [". "]:
            clause, spans = chance.choice(CLAUSES), {}
            for literal, name, _, _ in string.Formatter().parse(clause):
                text += literal
                value = chance.choice(WORDS[name])
                spans[name] = {"value": value, "start": len(text), "end": len(text) + len(value)}
                text += value
            drug, negated = spans.pop("drug"), {"value": "yes" if "denies" in clause else "no"}
            span = {"start": drug["start"], "end": drug["end"]}
            entities.append(span | {"type": "Medication", "attributes": spans | {"negated": negated}})
            text += ending
        text += "".join(chance.sample(OTHER, 3))
    return {"text": text, "entities": entities}


def as_labels(annotations):
    return [
        {name: one["target"]["selector"][0][name] for name in ("start", "end")}
        | {
            "type": one["body"][0]["value"],
            "attributes": {
                body["attribute"]: {name: body[name] for name in ("value", "start", "end") if name in body}
                for body in one["body"][1:]
            },
        }
        for one in annotations
    ]


def labelled(documents):
    """A script that answers perfectly about these documents, which have the shape that `eval` reads."""

    def find(text, unit):
        document = next(one for one in documents if text in one["text"])
        at = document["text"].index(text)

        def is_shown(span):
            return "start" not in span or bool(at <= span["start"] and span["end"] <= at + len(text))

        for mention in sorted(filter(is_shown, document["entities"]), key=lambda one: one["start"]):
            if mention["type"] == unit:
                values = []
                for name, given in mention.get("attributes", {}).items():
                    fields = {"name": name} | ({"value": given} if isinstance(given, str) else given)
                    if is_shown(fields):
                        values.append(Value.model_validate(fields).moved(-at))
                yield (mention["start"] - at, mention["end"] - at), values

    def answer(call, unit):
        found = [*find(call.text, unit)]
        return len(found) if call.is_count else written(call.text, found, call.attributes(unit))

    return lambda call: {unit: answer(call, unit) for unit in call.units}
