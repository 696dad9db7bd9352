import json

from semiont_jobs.testing import mentions
from tests.texts import perfect


def test_several_models_stand_side_by_side_and_documents_keep_their_ids(site, model):
    poor = mentions({"Person": ["Lovelace"]})
    model.script = lambda call: perfect(call) if call.model == "good" else poor(call)
    line = {
        "id": "letter-1",
        "text": "By Ada Lovelace.",
        "entities": [{"start": 3, "end": 15, "type": "Person"}],
    }
    command = (
        "eval",
        site.file("gold.jsonl", json.dumps(line)),
        "--model",
        "ollama:good",
        "--model",
        "ollama:poor",
    )
    reports = site.cli_json(*command)["models"]
    assert [(one["model"], one["overall"]["f1"], one["overall"]["overlap"]["f1"]) for one in reports] == [
        ("ollama:good", 1, 1),
        ("ollama:poor", 0, 1),
    ]
    shown = site.cli(*command).stdout
    assert [row.split()[:2] for row in shown.splitlines()[3:5]] == [
        ["Person", "ollama:good"],
        ["Person", "ollama:poor"],
    ]
    assert ("By Ada Lovelace." in shown, [one.name for one in site.library.resources("eval")]) == (
        True,
        ["letter-1"],
    )
