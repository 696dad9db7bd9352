"""Fields from the command line: the manual's how-to, the table, and scoring."""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import openpyxl
import pytest
from selectolax.lexbor import LexborHTMLParser

from semiont_jobs.errors import InputError
from semiont_jobs.readers.definitions import read_fields
from semiont_jobs.testing import Status, fields, mentions
from semiont_jobs.worker.events import log_state
from semiont_jobs.workflows.export import Export
from tests.served import Served
from tests.w3c import check_annotation

ROOT = Path(__file__).parents[2]
PARTIES = "Quillfeather Estates Ltd", "Odile Marrowby", "Tobiah Wrenfield", "Lanternmoth Pottery"
LEASES = {
    "Signed": [(one, one) for one in ("12 March 2024", "June 3rd, 2024", "2 September 2024")],
    "Party": [(one, one) for one in (*PARTIES, "Bramblecog Cycles")],
    "Rent": [(one, one) for one in ("£1,450", "The rent is £820", "rent becomes £900", "£1,100")],
    "MaySublet": [("may not sublet", False), ("may sublet a bench", True)],
}


def exported(site, form, **options):
    library, as_table = site.library, form == "table"
    chosen = Export(library, library.resources(), library.unread("default"), as_table=as_table, **options)
    return "".join(chosen.parts(form)).removeprefix("\ufeff")


def table(site, text=None, **options):
    text = text.removeprefix("\ufeff") if text else exported(site, "table", **options)
    return {row["file"]: row for row in csv.DictReader(io.StringIO(text))}


def sheet(file):
    cells = [*openpyxl.load_workbook(file).active.rows]
    assert {cell.data_type for row in cells for cell in row if cell.value} == {"s"}
    headings, *rows = ([cell.value or "" for cell in row] for row in cells)
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}


def test_the_manual_takes_a_folder_to_a_reviewed_table(site, model):
    page = (ROOT / "docs/fields.md").read_text()
    assert (ROOT / "examples/leases.toml").read_text() in page
    (site.folder / "examples").symlink_to(ROOT / "examples")
    model.script = fields(LEASES)
    how_to = page[: page.index("## Defining fields")]
    score, estimate, run, serve, export = map(shlex.split, re.findall(r"(?m)^semiont-jobs (.*)", how_to))

    said = site.cli(*score).stdout
    assert re.search(r"All +14 +13 +0 +0 +0 +1 +0 +11 of 11 +91.7%", said), said
    assert re.search(r"studio +Rent +conflict +900 GBP +820 GBP; 900 GBP", said), said
    calls = len(model.calls)
    site.cli(*estimate)
    assert len(model.calls) == calls
    site.configure(model="openai:scripted", price="1,5", batch_seconds=0.1)
    said = site.cli(*run, "--batch").stdout
    assert model.batches.made
    assert re.search(r"Rent +conflict +820 GBP +The rent is £820", said), said
    assert re.search(r"MaySublet +not-stated", said), said

    rows = table(site)
    assert [*rows["bakery.txt"]] == [
        "file",
        *(name + end for name in LEASES for end in ("", ".status", ".quote", ".page")),
    ]
    for name, row in rows.items():
        cells = [row[one].replace("\n", "; ") or f"*{row[f'{one}.status']}*" for one in LEASES]
        assert f"| {name} | {' | '.join(cells)} |" in page
    assert rows["studio.txt"]["Rent.quote"] == "820 GBP: “The rent is £820”\n900 GBP: “rent becomes £900”"

    index = LexborHTMLParser((site.folder / "leases/index.html").read_text())
    passages = []
    for link in index.css("table.cells tbody tr")[1].css("td")[2].css("a"):
        file, _, mark = link.attributes["href"].partition("#")
        document = LexborHTMLParser((site.folder / "leases" / file).read_text())
        assert document.css_first(f'dl.cells a[href="#{mark}"]').text() == link.text()
        passages.append(document.css_first(f"#{mark}").text())
    assert passages == ["The rent is £820", "rent becomes £900"]

    assert serve == ["serve"]
    [studio] = (one.id for one in site.library.resources() if one.name.endswith("studio.txt"))
    [later] = (one for one in site.library.marks(studio) if one.note == "900 GBP")
    site.library.review(studio, "accept", by="ann", annotation_id=later.id)
    site.cli(*export)
    rows["studio.txt"] |= {"Rent": "900 GBP", "Rent.status": "found", "Rent.quote": "rent becomes £900"}
    assert sheet(site.folder / "leases.xlsx") == rows
    assert ".csv or .xlsx" in site.cli("export", "--format", "table", "-o", "leases.xls", status=2).stderr

    # An export is gold for `eval`, and importing one changes no cell.
    site.file("out.jsonl", exported(site, "jsonl"))
    scores = site.cli_json(
        "eval", "out.jsonl", *score[2:], "--model", "ollama:scripted", "--model", "ollama:b"
    )
    assert [one["overall"]["cellsRight"] for one in scores["models"]] == [11, 11]
    tasks = json.loads(exported(site, "label-studio"))
    site.file("tasks.json", json.dumps([one | {"annotations": one["predictions"]} for one in tasks]))
    assert "fields, which an import leaves as they are: 3" in site.cli("import", "out.jsonl").stderr
    site.cli("import", "tasks.json")
    assert table(site) == rows
    assert table(site, only_reviewed=True) == {}
    site.library.review(studio, "done", by="ann")
    assert table(site, only_reviewed=True) == {"studio.txt": rows["studio.txt"]}
    marks = csv.DictReader(io.StringIO(exported(site, "csv")))
    assert ("Signed", "2024-03-12") in {(one["type"], one["note"]) for one in marks}
    first, *_ = json.loads(exported(site, "w3c"))
    check_annotation(first, "id")
    assert [body["value"] for body in first["body"]] == ["Signed", "2024-03-12"]


def test_every_file_has_a_row_and_every_cell_stays_text(site, model):
    site.configure(model=None)
    site.file("f.toml", "[Code]\npattern = '(?<=Code: ).+'\n[Loss]\nkind = 'number'\npattern = '-\\d+'")
    codes = {"a": "007", "b": "=1+1", "c": "<r>x</r>", "d": "y" * 40_000, "e": "bell\x07 _x0041_"}
    for name, code in codes.items():
        site.file(f"docs/{name}.txt", f"The loss came to -5 in all.\nCode: {code}\n")
    site.file("docs/broken.pdf", b"%PDF-1.4 and no more")
    site.file("docs/program.exe", b"MZ\0\0\0\0")
    site.file("docs/.hidden.txt", "Code: 1")
    said = site.cli("annotate", "docs", "--fields", "@f.toml", "--html", "pages/", status=1).stdout
    assert re.search(r"Code +5 +0 +0 +0 +2", said), said
    assert (site.folder / "pages/index.html").read_text().count('<td><span class="status not-read">') == 4
    site.library.add_path(site.file("docs/new.txt", "Code: 2"))
    site.file("g.toml", "[Other]\nterms = ['profit']")
    site.cli("annotate", "docs/a.txt", "--fields", "@g.toml")

    rows = table(site, site.cli("export", "--format", "table").stdout)
    assert {name: [row["Code.status"], row["Other.status"]] for name, row in rows.items()} == {
        **{f"{name}.txt": ["found", "not-read"] for name in codes},
        "a.txt": ["found", "not-stated"],
        **{name: ["not-read", "not-read"] for name in ("broken.pdf", "program.exe", "new.txt")},
    }
    assert (rows["b.txt"]["Code"], rows["b.txt"]["Loss"]) == ("'=1+1", "-5")
    assert "32,767" in site.cli("export", "--format", "table", "-o", "T.XLSX").stderr
    client = Served(site).client()
    book = client.get("/v1/export", params={"format": "table-xlsx"}).raise_for_status().content
    assert (cells := sheet(io.BytesIO(book))) == sheet(io.BytesIO((site.folder / "T.XLSX").read_bytes()))
    assert [cells[f"{name}.txt"]["Code"] for name in "abcd"] == [
        "007",
        "=1+1",
        "<r>x</r>",
        "y" * 32_766 + "…",
    ]
    assert cells["e.txt"]["Code"] == "bell_x0007_ _x005F_x0041_"
    assert client.get("/v1/export", params={"format": "table"}).text.count("not-read") == 13

    site.file("h.toml", '["Code.page"]\nterms = ["loss"]')
    [made] = site.cli_json("annotate", "docs/a.txt", "--fields", "@h.toml")
    assert [body["value"] for body in made["body"]] == ["Code.page", "loss"]
    with pytest.raises(InputError, match=r"another column 'Code\.page'"):
        table(site)
    site.cli("results", "drop", "--fields", "code.page", "--entities", "Other")
    assert [*table(site)["a.txt"]][1::4] == ["Code", "Loss"]
    site.file("m.toml", "[Code]\ndescription = 'The code.'")
    said = site.cli("annotate", "docs", "--fields", "@m.toml", status=2).stderr
    assert ("Code" in said, "language model" in said, "pattern or terms" in said) == (True, True, True)


def test_a_field_is_no_mention_of_the_entity_type_of_its_name(site, model):
    model.script = mentions({"Party": ["Acme Ltd"]})
    params = {"resourceId": site.run(site.job("It binds Acme Ltd.", ["Party"])).params["resourceId"]}
    model.script = fields({"Party": [("Acme Ltd", "Acme Ltd")]})
    site.run({"metadata": {"type": "field-annotation"}, "params": params | {"fields": ["Party"]}})
    marks = csv.DictReader(io.StringIO(exported(site, "csv")))
    assert {(one["note"], one["entity"]) for one in marks} == {("", "Acme Ltd"), ("Acme Ltd", "")}


def test_a_job_that_failed_or_waits_gives_no_cell_that_says_not_stated(site, model):
    def job(name):
        params = {"resourceId": site.library.add(f"The {name} lease.", name=name), "fields": ["Rent"]}
        return {"metadata": {"type": "field-annotation", "maxRetries": 0}, "params": params}

    model.script = lambda call: Status(400)
    assert site.run(job("failed")).status == "failed"
    log_state(site.app.runtime, site.queue.create(job("pending")))
    assert {name: row["Rent.status"] for name, row in table(site).items()} == {
        "failed": "not-read",
        "pending": "not-read",
    }


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ("[B]\n\nkind = 'time'", 5, "'date'"),
        ("[B]\nvalue = ['x']", 4, "A field has"),
        ("[B]\nkind = 'boolean'\nmany = true", 3, "one value"),
        ("[File]", 3, "another column 'File'"),
        ('["A.status"]', 3, "another column 'A.status'"),
        ("[a]", 3, "twice"),
    ],
)
def test_a_malformed_field_is_named_with_its_file_and_line(tmp_path, lines, line, cause):
    (file := tmp_path / "f.toml").write_text(f"[A]\n\n{lines}")
    with pytest.raises(InputError, match=f"f.toml, line {line}: .*{cause}"):
        read_fields(file)
