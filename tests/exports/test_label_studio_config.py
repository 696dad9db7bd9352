import json
from xml.etree import ElementTree

from semiont_jobs.exports.writers import Contents, export
from semiont_jobs.knowledge.annotated import Annotated
from semiont_jobs.readers.document import Document
from semiont_jobs.reviews.label_studio import read_tasks
from tests.knowledge.test_scoring import DOSE, TEXT, mention

MARKS = [
    mention(23, 27, dose=DOSE, sure={"value": "yes"}, label={"value": 'a "b" & <c>'}),
    mention(28, 35, dose={"value": "low"}, sure=DOSE, text=DOSE),
]


def exported(form):
    documents = [Annotated("res", "note", Document(TEXT), MARKS, [], None)]
    return "".join(export(form, Contents(documents)))


def assert_valid(tasks, config):
    """By the rules of `LabelInterface.validate_prediction` in label-studio-sdk."""
    named = ElementTree.fromstring(config).findall(".//*[@name]")
    controls = {one.get("name"): one for one in named}
    assert (len(controls), controls["text"].get("value")) == (len(named), "$text")
    for result in (one for task in tasks for one in task["predictions"][0]["result"]):
        control, kind = controls[result["from_name"]], result["type"]
        assert (control.tag.lower(), control.get("toName")) == (kind, result["to_name"])
        assert (control.get("perRegion") == "true") == (kind != "labels")
        assert {*result["value"].get(kind, ())} <= {one.get("value") for one in control}


def test_every_attribute_has_one_control_and_comes_back_under_its_name(tmp_path):
    [task] = json.loads(exported("label-studio"))
    assert_valid([task], exported("label-studio-config"))
    [back] = read_tasks(json.dumps([task | {"annotations": task["predictions"]}]), tmp_path)
    assert [{name: one.value for name, one in own.attributes.items()} for own in back.document.entities] == [
        {name: one["value"] for name, one in own.attributes.items()} for own in MARKS
    ]


def test_a_config_has_a_label_even_with_no_marks():
    assert "<Label " in "".join(export("label-studio-config", Contents([])))


def test_the_config_is_written_beside_the_tasks_with_the_types_that_were_not_found(site):
    site.file("note.txt", "Ada Lovelace wrote.")
    site.cli("annotate", "note.txt", "--entities", "Person,Location")
    assert "tasks.config.xml" in site.cli("export", "--format", "label-studio", "-o", "tasks.json").stderr
    config = (site.folder / "tasks.config.xml").read_text()
    assert_valid(json.loads((site.folder / "tasks.json").read_text()), config)
    assert ('"Location"' in config, site.cli("export", "--format", "label-studio-config").stdout) == (
        True,
        config,
    )
    assert "label-studio-config" in site.cli("export", "--format", "label-studio").stderr
