"""Three attributes on a type, with perfect simulated answers: spans and tokens, against LangExtract."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.compare import table
from benchmarks.rig import installation
from benchmarks.simulated import Simulated
from semiont_jobs.testing import ScriptedModel
from tests.prescriptions import EXAMPLES, MEDICATION, as_labels, labelled, notes

EXAMPLE = json.loads((EXAMPLES / "medications.jsonl").read_text())


class Perfect(Simulated):
    def __init__(self, gold):
        super().__init__(None, (), timed=False)
        self.gold = gold

    def _answer(self, call):
        if call.units != ["extractions"]:
            return labelled([self.gold])(call)
        text, piece = self.gold["text"], call.text.rpartition("\nQ: ")[2].rpartition("\nA:")[0]
        start = text.index(piece)
        end = start + len(piece)

        def said(one):
            """Its strict schema requires every attribute, so one that the piece lacks is null."""
            values = one["attributes"].items()
            seen = {
                name: value["value"] for name, value in values if start <= value.get("start", start) < end
            }
            return {
                "Medication": text[one["start"] : one["end"]],
                "Medication_attributes": dict.fromkeys(MEDICATION["attributes"]) | seen,
            }

        return {
            "extractions": [
                said(one) for one in self.gold["entities"] if start <= one["start"] and one["end"] <= end
            ]
        }


def ours(site, text, verify):
    site.configure(model="openai:scripted", verify_yield=verify)
    job = site.job(text, [MEDICATION])
    job["params"]["examples"] = [EXAMPLE]
    return as_labels(site.annotations(site.run(job)))


def theirs(site, text, piece, python):
    task = site.file(
        "task.json", json.dumps({"text": text, "type": MEDICATION, "example": EXAMPLE, "piece": piece})
    )
    result = site.folder / "result.json"
    subprocess.run([python, "-P", Path(__file__).with_name("attributes_peer.py"), task, result], check=True)
    return json.loads(result.read_text())


def facts(entities):
    """The mentions, their values, and the spans of their quoted values."""
    values = [(one["start"], one["end"], *pair) for one in entities for pair in one["attributes"].items()]
    return (
        {(one["start"], one["end"]) for one in entities},
        {(*which, value["value"]) for *which, value in values},
        {(*which, value["start"], value["end"]) for *which, value in values if "start" in value},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=1000)
    parser.add_argument("--python", default=sys.executable, help="one that has LangExtract")
    options = parser.parse_args()
    gold, bills, rows = notes(options.visits), [], []
    contenders = {
        "semiont-jobs": lambda site: ours(site, gold["text"], True),
        "semiont-jobs, no count check": lambda site: ours(site, gold["text"], False),
        "LangExtract, defaults": lambda site: theirs(site, gold["text"], None, options.python),
        "LangExtract, our piece size": lambda site: theirs(
            site, gold["text"], int(statistics.mean(bills[0].pieces)), options.python
        ),
    }
    for name, run in contenders.items():
        with ScriptedModel(model := Perfect(gold)) as server, installation(server) as site:
            found = facts(run(site))
        bills.append(bill := model.bill)
        scores = [
            f"{200 * len(wanted & got) / (len(wanted) + len(got)):.1f}" if got else "none"
            for wanted, got in zip(facts(gold["entities"]), found, strict=True)
        ]
        counts = (f"{number:,}" for number in (bill.calls, bill.input, bill.output))
        rows.append([name, *counts, f"{bill.cost / bills[0].cost:.2f}", *scores])
    table(
        f"{len(gold['entities']):,} mentions in {len(gold['text']):,} characters",
        ["", "Calls", "Tokens in", "Tokens out", "Cost", "Mentions, F1", "Values, F1", "Values' spans, F1"],
        rows,
    )


if __name__ == "__main__":
    main()
