import io

import openpyxl
import pytest

from tests.samples.containers import zipped

FIELDS = {"text_field": "text", "id_field": "id"}
CLEAN = 'id,text\nA1,"Zoë, of\nTurin"\nA2,Ada\n'


def workbook(far_corner=False, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if far_corner:
        sheet["XFD1048576"] = "stray"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        'Export, of March\n\n ID ; Text \n;\nA1 ; "Zoë, of\nTurin" \n\nA2;Ada;\n'.encode(),
    ],
)
def test_a_table_however_it_was_saved(opened, data):
    assert opened("a.csv", data, **FIELDS).texts == {"a.csv!/A1": "Zoë, of\nTurin", "a.csv!/A2": "Ada"}
    assert list(opened("a.csv", data, text_field="text").parts) == ["a.csv!/1", "a.csv!/2"]


def test_without_a_text_field_it_is_one_text(opened):
    assert opened("a.csv", CLEAN.encode()).texts == {"a.csv": CLEAN}


def test_another_encoding(opened):
    text = "Ирина Волкова работает в порту и отвечает на письма."
    late = f"id,text\n1,{'word ' * 500_000}\n2,{text}\n"
    found = opened("a.csv", late.encode("cp1251"), **FIELDS)
    assert (found.texts["a.csv!/2"], found.parts["a.csv!/2"].encoding) == (text, "cp1251")
    assert "Zoë" in opened("a.csv", CLEAN.encode("utf-32"), **FIELDS).texts["a.csv!/A1"]
    assert "Zoë" in opened("a.csv", CLEAN.encode("cp1252"), encoding="cp1252", **FIELDS).texts["a.csv!/A1"]


def test_bad_rows_cost_no_others(opened):
    found = opened("a.csv", b'id,text\n1,\n2,a\n2,b\n,c\n3,d,e\n4,"open\n5,f\n6,"g"\n', **FIELDS)
    assert {name[7:]: text for name, text in found.texts.items()} == {
        "2": "a",
        "2 (2)": "b",
        "row-4": "c",
        "5": "f",
        "6": "g",
    }
    assert "line 4 repeats" in found.warnings("a.csv!/2 (2)")["record-id"]
    assert "line 5 has no id" in found.warnings("a.csv!/row-4")["record-id"]
    for reason in ("line 2 has no text", "line 6 has 3 cells", "line 7 has a quotation mark"):
        assert reason in found.reasons


def test_tsv_without_quoting(opened):
    assert opened("a.tsv", b'id\ttext\n1\t"No," she said\n', **FIELDS).texts == {"a.tsv!/1": '"No," she said'}


def test_stray_quotation_marks_in_a_tsv_swallow_no_row_or_cell(opened):
    texts = ['"Best ferry', "Plain", 'Only 30"', '"Never again" she said', '"Open']
    rows = "".join(
        f"{number}\t{text}\t{'6' + chr(34) if number == 4 else 'x'}\n" for number, text in enumerate(texts)
    )
    found = opened("a.tsv", f'id\ttext\tsize\n{rows}5\t"Two\nlines"\tx\n'.encode(), **FIELDS)
    assert [*found.texts.values()] == [*texts, "Two\nlines"]


def test_jsonl_in_an_archive(opened):
    lines = b'{"id": 1, "text": " Ada"}\n\n{"id": 2,\n[]\n{"id": 4, "text": []}\n{"ID": 1.10, "Text": "Bo"}'
    found = opened("a.zip", zipped({"a.jsonl": lines}), **FIELDS)
    assert found.texts == {"a.zip!/a.jsonl!/1": " Ada", "a.zip!/a.jsonl!/1.10": "Bo"}
    assert len(found.unread) == 3
    assert "line 3 is not a JSON object" in found.reasons


@pytest.mark.parametrize(("wrong", "flag"), [("text_field", "--text-field"), ("id_field", "--id-field")])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx"])
def test_a_wrong_field_lists_the_columns(opened, name, wrong, flag):
    data = {
        "a.csv": CLEAN.encode(),
        "a.jsonl": b'{"id": 1, "text": "a"}',
        "a.xlsx": workbook(A=[["id", "text"]]),
    }
    found = opened(name, data[name], **FIELDS | {wrong: "body"})
    assert found.reasons.endswith(f"no column 'body' for {flag}. Its columns are: id, text")
    assert found.unread[name].error


def test_each_sheet_and_a_cell_at_the_far_corner(opened):
    table = [[], ["Title"], ["id", "text"], [17, "Ada"], [18, None]]
    found = opened("a.xlsx", workbook(True, One=table, Notes=[["x"]], Two=table, Far=table), **FIELDS)
    assert found.texts == {"a.xlsx!/One!/17": "Ada", "a.xlsx!/Two!/17": "Ada"}
    assert "row 5 has no text" in found.unread["a.xlsx!/One!/18"].reason
    assert "no column" in found.unread["a.xlsx!/Notes"].reason
    assert "limit of 15,000,000 cells" in found.unread["a.xlsx!/Far"].reason
