"""A message's headers: their marks, entities and exports, and what a model is shown."""

import csv
import json
import re

import pytest

from semiont_jobs.checkpoint import Checkpoint, Mark, PieceAnswer, Tally, hash_of
from semiont_jobs.detection.bcc import body_without_bcc
from semiont_jobs.exports.writers import Contents, export
from semiont_jobs.knowledge.annotated import Annotated
from semiont_jobs.names.correspondents import correspondents
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.mail_head import head_of, without_head
from semiont_jobs.reviews.label_studio import read_tasks
from semiont_jobs.workflows.generate import gather_context
from tests.correspondence import mailbox, misses
from tests.texts import chatty

MAIL = (
    'From: "Varga, Ines" <iv@example.org>\nTo: Reck, Tomas <tr@example.org>, All Staff <all@example.org>\n'
    "Bcc: {bcc}\nDate: Sun, 03 Mar 2024 10:15:00 +0100\nSubject: =Ada Lovelace\n\n"
    "A berth in Turin.\n\n> Bcc: secret@example.org,\n>  secret2@example.org\n> Thanks.\n"
)
SHORT = MAIL.format(bcc="Zed Secret <secret@example.org>")


def quotes(site, job):
    text = site.library.content(job.params["resourceId"]).text
    return [text[start:end] for start, end in site.spans(job)]


def test_a_mailboxs_senders_and_recipients_are_marked_whole_and_no_model_sees_them(site, model):
    text, expected = mailbox()
    site.file("in.mbox", text)
    site.cli("annotate", "in.mbox", "--entities", "Person,Location")
    documents = [*map(json.loads, site.cli("export", "--format", "jsonl").stdout.splitlines())]
    assert (len(documents), *misses(documents, expected)) == (50, [], [])
    assert all(call.text.strip().startswith("Notes for Ada Lovelace\n\nBerth") for call in model.calls)


@pytest.mark.parametrize(
    ("header", "people"),
    [
        ("Reck, Tomas, Lindqvist, Katharina", ["Reck, Tomas", "Lindqvist, Katharina"]),
        ("Tomas Reck, Ines Varga <iv@x.org>", ["Tomas Reck", "Ines Varga"]),
        ("García López, María José; Tomas Reck", ["García López, María José", "Tomas Reck"]),
        ("Smith, John, Jr. <js@x.org>", ["Smith, John, Jr."]),
        ("Ann Lee <al@x.org> on behalf of Reck, Tomas <tr@x.org>", ["Ann Lee", "Reck, Tomas"]),
        ("Ines Varga <notifications@hub.org>, Hub <noreply@hub.org>", ["Ines Varga"]),
        ('"" <>, ", <(', []),
    ],
)
def test_the_people_in_a_header(header, people):
    head = head_of(f"From: noreply@x.org\nTo: {header}\n\nText")
    assert [head.words(one.span) for one in correspondents(head)] == people


def test_a_memo_is_no_mail():
    memo = "From: Ines Varga\nDate: 3 March 2024\n\nText"
    assert without_head(memo) == memo


def test_bcc_goes_to_no_model_in_any_job(site, model):
    model.script = chatty
    site.configure(embedder="openai:scripted")
    text = MAIL.format(bcc=", ".join(f"berth.secret{number}@example.org" for number in range(150)))
    resource_id = site.ingest(text)
    example = {
        "text": SHORT,
        "entities": [{"start": (at := SHORT.index("Zed")), "end": at + 10, "type": "Person"}],
    }
    context = gather_context(site.library, "berth", None, "default")
    for job_type, params in {
        "reference-annotation": {"entityTypes": ["Person"], "examples": [example]},
        "highlight-annotation": {},
        "generation": {"title": "Berths", "context": context},
    }.items():
        job = site.run({"metadata": {"type": job_type}, "params": {"resourceId": resource_id, **params}})
        assert job.status == "complete"
    sent = [json.dumps(call.body) for call in model.calls]
    assert len([one for one in sent if "A berth in Turin" in one]) >= 4
    assert not re.search("(?i)secret", "".join(sent))
    assert "secret" not in json.dumps(body_without_bcc({"messages": [{"content": text}]}))
    assert site.library.content(resource_id).text == text


def test_a_job_that_an_earlier_release_began_goes_on_without_bcc_and_its_header_marks(site, model):
    job = site.queue.create(site.job(SHORT, ["Person", "Location"]))
    marks, tallies = [Mark(unit="Person", start=7, end=12)], {"Person": Tally(found=1, emitted=1)}
    saved = PieceAnswer(start=0, end=len(SHORT), model="openai:scripted", marks=marks, tallies=tallies)
    begun = Checkpoint(text_length=len(SHORT), text_hash=hash_of(SHORT), wording=2, saved=[saved])
    site.app.records.update(job.id, lambda one, now: one.model_copy(update={"checkpoint": begun}))
    site.task().apply([job.id])
    job = site.queue.get(job.id)
    assert quotes(site, job) == ["Varga, Ines", "Reck, Tomas", "Zed Secret", "Turin"]
    assert job.result["totalEmitted"] == 4
    assert {("Varga" in call.text, "ecret" in call.text) for call in model.calls} == {(True, False)}


def test_an_address_joins_its_owner_and_exports_have_the_headers(site, model):
    for name, text, types in [
        ("a", SHORT, ["Person"]),
        ("b", "From: IV@example.org\nTo: Tomas Reck <tr@example.org>\n\nYes.", ["Person", "Email"]),
    ]:
        params = {"resourceId": site.library.add(text, name=name), "entityTypes": types}
        site.run({"metadata": {"type": "reference-annotation"}, "params": params})
    found = {one.name: (one.type, {*one.aliases}) for one in site.library.entities.all()}
    assert found["Varga, Ines"] == ("Person", {"Varga, Ines", "iv@example.org", "IV@example.org"})
    assert found["Tomas Reck"] == ("Person", {"Tomas Reck", "Reck, Tomas", "tr@example.org"})
    assert len(found) == 4

    row = next(csv.DictReader(site.cli("export", "--format", "csv").stdout.splitlines()))
    assert [*row.items()][-5:-1] == [
        ("sender", "Varga, Ines <iv@example.org>"),
        ("recipients", "Reck, Tomas <tr@example.org>; All Staff <all@example.org>"),
        ("date", "2024-03-03T10:15:00+01:00"),
        ("subject", "'=Ada Lovelace"),
    ]
    site.cli("export", "--format", "jsonl", "-o", "out.jsonl")
    site.cli("import", "out.jsonl", "--by", "ann")


def test_a_date_takes_no_attributes_column_and_is_no_result_in_label_studio(tmp_path):
    document = Annotated("id", "a", Document("Text", date="2024-03-03"), [], [], None)
    heading = "".join(export("csv", Contents([document], attributes=["date"]))).strip().split(",")
    assert (heading[8], heading[-3]) == ("date", "document date")
    [task] = json.loads("".join(export("label-studio", Contents([document]))))
    assert task["data"]["document_date"] == "2024-03-03"
    [read] = read_tasks(json.dumps([task["data"] | {"annotation_id": 1}]), tmp_path)
    assert not read.unread
