"""The account that a command gives of a folder."""

import re
from email.message import EmailMessage

from tests.pdfs import column, pdf, picture, scan


def test_every_file_is_in_the_summary_and_on_the_index_page(site):
    for name, content in {
        "a.txt": "Ada Lovelace",
        "b.md": "Charles Babbage",
        "rows.jsonl": '{"text": "Ada Lovelace"}',
        "empty.txt": "",
        ".hidden.txt": "Ada Lovelace",
        **{f"clip{number}.mp4": b"\0\1" for number in range(7)},
    }.items():
        site.file(f"in/{name}", content)
    said = site.cli("annotate", "in", "--entities", "Person", "--html", "out", status=1).stderr
    assert "Files: 3 read, 0 read in part, 9 not read" in said
    assert "--text-field" in said
    index = (site.folder / "out/index.html").read_text()
    for reason in [
        "empty.txt is empty",
        ".hidden.txt is hidden",
        *(f"clip{n}.mp4 has an unsupported" for n in range(7)),
    ]:
        assert (said.count(reason), index.count(reason)) == (1, 1)
    assert len(re.findall(r'<a href="[\w-]+\.html', index)) == 3


def test_a_limit_is_named_with_its_value(site):
    site.file("long.pdf", pdf(*[column("a")] * 5001))
    assert "5,000 pages" in site.cli("annotate", "long.pdf", "--entities", "Person", status=1).stderr


def test_a_password_opens_a_declined_file_and_is_stored_nowhere(site, model, monkeypatch):
    site.file("locked.pdf", pdf(column("Ada Lovelace wrote this."), password="open-sesame"))
    command = "annotate", "locked.pdf", "--entities", "Person", "--max-cost", "1"
    site.configure(price="1,1")
    assert "--password" in site.cli(*command, status=1).stderr
    assert "--password" in site.cli(*command, "--password", "wrong", status=1).stderr
    assert "Ada Lovelace" in site.cli(*command, "--password", "open-sesame").stdout
    monkeypatch.setenv("SEMIONT_JOBS_PASSWORD", "open-sesame")
    assert ("Ada Lovelace" in site.cli(*command).stdout, len(model.calls)) == (True, 2)
    stored = [path.read_bytes() for path in (site.folder / "home").rglob("*") if path.is_file()]
    assert not any(b"open-sesame" in data for data in stored)


def test_a_second_ingest_still_says_what_was_left_out(site):
    site.configure(embedder="openai:scripted")
    site.file("in/a.txt", "Ada Lovelace")
    site.file("in/b.pdf", scan("The cover is text", picture("Charles Babbage")))
    for _ in range(2):
        said = site.cli("ingest", "in", "--ocr", "never").stderr
        assert (said.count("in/b.pdf: page 2 not read"), "1 read, 1 read in part" in said) == (1, True)


def test_a_command_that_runs_no_job_still_says_what_was_left_out(site):
    mail = EmailMessage()
    mail.set_content("Ada Lovelace")
    mail.add_attachment(b"\0\1", "audio", "mpeg", filename="call.mp3")
    site.file("a.eml", bytes(mail))
    for command in (["add"], ["annotate", "--entities", "Person"]):
        said = site.cli(*command, "a.eml").stderr
        assert (said.count("warning: a.eml: "), "1 read in part" in said) == (1, True)
