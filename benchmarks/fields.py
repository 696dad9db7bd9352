"""The fields of labelled contracts: on a simulated model, or beside LangExtract on a real one."""

import argparse
import itertools
import sys
import tomllib
from collections import Counter
from pathlib import Path

from benchmarks.fields_peer import langextract
from benchmarks.recording import recording
from benchmarks.rig import installation
from semiont_jobs.fields.cells import cell_of, cells_of
from semiont_jobs.fields.marks import MOTIVATION, Valuer, body_of, field_body
from semiont_jobs.fields.scoring import FieldScore
from semiont_jobs.jobs.types.fields import FieldParams
from semiont_jobs.knowledge.annotated import Marked
from semiont_jobs.readers.field_labels import read_field_labels
from semiont_jobs.testing import ScriptedModel

INVENTED = {"date": "1 April 1999", "boolean": True, "text": "Ruritania"}
COLUMNS = {
    "cellsRight": "Cells right",
    "labelled": "Labelled values",
    "right": "Right",
    "wrong": "Wrong",
    "spurious": "Given where there is none",
    "missed": "Missed",
    "conflicts": "Conflicts",
    "evidenceOverlaps": "Evidence overlaps",
}


def ours(site, documents, fields, before=lambda document: None):
    for number, document in enumerate(documents):
        before(document)
        resource_id = site.library.add(document.text, name=str(number))
        params = {"resourceId": resource_id, "fields": fields}
        job = site.run({"metadata": {"type": "field-annotation"}, "params": params})
        cells = cells_of(site.library.reviews.apply(resource_id).marks, site.library.results.of(resource_id))
        print(number, job.status, *(one.status for one in cells), file=sys.stderr)
        yield cells


def simulated(documents, fields, *, invents):
    """Answer from the labels. With `invents`, every tenth empty cell gets a value and a false quote."""
    answers, empty, invented = {}, itertools.count(), []

    def prepare(document):
        for field in fields:
            label = document.labels[field.name]
            value = label.values and (field.kind == "boolean" or label.values[0])
            answers[field.name] = [(document.text[start:end], value, True) for start, end in label.spans]
            if invents and not label.values and next(empty) % 10 == 0:
                answers[field.name] = [
                    (f"It is agreed to be {INVENTED[field.kind]}.", INVENTED[field.kind], False)
                ]
                invented.append((documents.index(document), field.name))

    def script(call):
        return {
            unit: [
                {"quote": quote, "value": value}
                for quote, value, is_true in answers[unit]
                if quote in call.text or not is_true
            ]
            for unit in call.units
        }

    with ScriptedModel(script) as model, installation(model) as site:
        table = [*ours(site, documents, fields, prepare)]
        sent = sum(len(call.text) for call in model.calls) / sum(len(one.text) for one in documents)
    statuses = Counter(one.status for at, name in invented for one in table[at] if one.field == name)
    print(f"The text was sent {sent:.2f} times. The cells with an invented value: {dict(statuses)}")
    return table


def real(documents, fields, model, address):
    with installation(model=f"ollama:{model}", answer_shape=None) as site:
        site._monkeypatch.setenv("OLLAMA_HOST", address)
        return [*ours(site, documents, fields)]


def peer(documents, fields, model, address, *, only_first):
    """LangExtract gives a list, and no cell. Take its first for each field, or apply our rules to all."""
    found = langextract(
        [one.text for one in documents], {one.name: one.description for one in fields}, model, address
    )
    for document, extractions in zip(documents, found, strict=True):
        valuer, cells = Valuer(document.text, None), []
        for field in fields:
            own = sorted(
                (start, end, str(value or ""))
                for name, start, end, value in extractions
                if name == field.name
            )
            if only_first:
                bodies = [(start, end, field_body(field.name, value)) for start, end, value in own if value][
                    :1
                ]
            else:
                bodies = [
                    (one.start, one.end, body_of(one)) for said in own for one in valuer.marks(field, *said)
                ]
            marks = [
                Marked(start, end, {"motivation": MOTIVATION, "body": body}) for start, end, body in bodies
            ]
            cells.append(cell_of(field, marks, "not-stated"))
        yield cells


def show(name, documents, fields, table, mistakes):
    score = FieldScore(fields)
    for document, cells in zip(documents, table, strict=True):
        score.add(document, cells)
    report = score.report()
    print(f"\n| {name} | {' | '.join(COLUMNS.values())} |", "| --- " * (len(COLUMNS) + 1) + "|", sep="\n")
    for field, row in [*report["fields"].items(), ("All", report["overall"])]:
        print(f"| {field} | {' | '.join(str(row[column]) for column in COLUMNS)} |")
    print(*report["mistakes"] if mistakes else (), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path, help="its fields are in the TOML file of the same name")
    parser.add_argument("--model", help="on Ollama. Without it, the model is simulated")
    parser.add_argument("--ollama", default="http://127.0.0.1:11434")
    parser.add_argument("--answers", type=Path, default=Path("answers"), help="the folder that keeps them")
    parser.add_argument("--only", choices=["ours", "langextract"])
    parser.add_argument("--mistakes", action="store_true")
    options = parser.parse_args()
    table = tomllib.loads(options.gold.with_suffix(".toml").read_text("utf-8"))
    fields = FieldParams(resource_id="any", fields=table).fields
    documents = read_field_labels(options.gold, fields)
    if not options.model:
        for name, invents in ("From the labels", False), ("Inventing too", True):
            show(name, documents, fields, simulated(documents, fields, invents=invents), options.mistakes)
        return
    contenders = {
        "ours": real,
        "langextract, its first": lambda *given: [*peer(*given, only_first=True)],
        "langextract, by our rules": lambda *given: [*peer(*given, only_first=False)],
    }
    for name, contender in contenders.items():
        if name.startswith(options.only or ""):
            with recording(options.ollama, options.answers) as seen:
                show(
                    name,
                    documents,
                    fields,
                    contender(documents, fields, options.model, seen.address),
                    options.mistakes,
                )
            print(f"{seen.calls} calls, {seen.output_tokens:,} tokens out")


if __name__ == "__main__":
    main()
