"""field-annotation: what reaches a cell, why one is empty, and what is paid for."""

import json

import pytest

from semiont_jobs.documents.results import current
from semiont_jobs.errors import InputError
from semiont_jobs.fields.cells import cells_of
from semiont_jobs.jobs.submission import read_submission
from semiont_jobs.testing import Answer, fields
from semiont_jobs.workflows.export import gather
from tests.pdfs import picture, scan
from tests.texts import diary

LEASE = (
    "This lease is made on 3 May 2020 between Varga Ltd and Tom Okafor. It replaces that of 1 June 2015.\n\n"
    "The rent is EUR 1,500 a month. The tenant may not sublet.\n\nIt is governed by the laws of\nNorway.\n\n"
    "Signed on May 3rd, 2020. Keys go back on 03/04/2021."
)
SIGNED, LAW = {"name": "Signed", "kind": "date"}, {"name": "Law"}


def job_for(site, text, wanted, name="lease", **params):
    params |= {"resourceId": site.library.add(text, name=name), "fields": wanted}
    return {"metadata": {"type": "field-annotation"}, "params": params}


def cells(site, job):
    resource_id = job.params["resourceId"]
    found = cells_of(site.library.reviews.apply(resource_id).marks, site.library.results.of(resource_id))
    return {one.field: (one.status, *one.values) for one in found}


def codes(job):
    return {one["code"] for one in job.result.get("warnings", ())}


def test_each_value_stands_on_its_quote_and_each_empty_cell_says_why(site, model):
    parties = "between Varga Ltd and Tom Okafor"
    cases = {
        "Twice": ("date", [("made on 3 May 2020", "3 May 2020"), ("May 3rd, 2020", "")], "found 2020-05-03"),
        "Misread": ("date", [("made on 3 May 2020", "1999-01-01")], "found 2020-05-03"),
        "Clipped": ("date", [("June 2015", "June 2015")], "found 2015-06-01"),
        "Pointed": ("date", [(LEASE.partition("\n")[0], "1 June 2015")], "found 2015-06-01"),
        "Differing": ("date", [("3 May 2020", ""), ("1 June 2015", "")], "conflict 2020-05-03 2015-06-01"),
        "Ambiguous": ("date", [("back on 03/04/2021", "2021-03-04")], "conflict 2021-03-04 2021-04-03"),
        "Dateless": ("date", [("The tenant may not sublet.", "2020-05-03")], "unsupported"),
        "Rent": ("money", [("The rent is EUR 1,500", "$9")], "found 1500 EUR"),
        "Rooms": ("number", [("The rent is EUR 1,500", "4")], "unsupported"),
        "Count": ("number", [("The rent is EUR 1,500", "1500.00 euros")], "found 1500"),
        "Law": ("text", [("the laws of Norway", "norway")], "found Norway"),
        "Elsewhere": ("text", [("The tenant may not sublet.", "Norway")], "unsupported"),
        "Invented": ("text", [("the laws of Peru", "Peru")], "unsupported"),
        "Unquoted": ("boolean", [("", True)], "unsupported"),
        "Sublet": ("boolean", [("The tenant may not sublet.", False)], "found false"),
        "Silent": ("text", [], "not-stated"),
        "Period": ({"values": ["Monthly", "Yearly"]}, [("a month", "monthly")], "found Monthly"),
        "Unlisted": ({"values": ["Yearly"]}, [("a month", "Monthly")], "unsupported"),
        "Party": (
            {"many": True},
            [(parties, "Varga Ltd"), (parties, "Tom Okafor")],
            "found Tom Okafor Varga Ltd",
        ),
        "Dates": ({"kind": "date", "many": True}, [("03/04/2021", "")], "conflict 2021-03-04 2021-04-03"),
    }
    model.script = lambda call: {
        unit: [{"quote": quote, "value": value} for quote, value in cases[unit][1]] for unit in call.units
    }
    wanted = {name: kind if isinstance(kind, dict) else {"kind": kind} for name, (kind, *_) in cases.items()}
    job = site.run(job_for(site, LEASE, wanted))
    found = cells(site, job)
    assert [*found] == [*cases]
    assert {name: sorted(" ".join(one).split()) for name, one in found.items()} == {
        name: sorted(expected.split()) for name, (*_, expected) in cases.items()
    }
    assert (len(model.calls), codes(job)) == (1, {"quotes-dropped", "values-dropped"})
    marks = site.library.marks(job.params["resourceId"], job=job.id)
    assert job.result["valuesCreated"] == len(marks)
    assert [LEASE[one.start : one.end] for one in marks if one.label == "Clipped"] == ["1 June 2015"]


@pytest.mark.parametrize(
    ("said", "status"),
    [
        (None, "not-stated"),
        ([{"quote": "", "value": ""}], "not-stated"),
        ("Not stated", "not-stated"),
        ({"Quote": "laws of Norway", "Value": "Norway"}, "found"),
        ([{"quote": ["laws of", "Norway"], "value": "Norway"}], "found"),
        ("Norway", "unsupported"),
        ([{"country": "Norway"}], "unsupported"),
        ([{"quote": {"text": "Norway"}}], "unsupported"),
    ],
)
def test_an_answer_in_another_shape_is_never_taken_for_silence(site, model, said, status):
    model.script = lambda call: {"Law": said}
    assert cells(site, site.run(job_for(site, LEASE, [LAW])))["Law"][0] == status


@pytest.mark.parametrize("fault", [Answer("No.", stop="refusal"), Answer('{"Signed": [{"qu', stop="length")])
def test_no_cell_is_not_stated_if_a_piece_has_no_answer(site, model, fault):
    right = fields({"Signed": [("made on 3 May 2020", "3 May 2020")]})
    model.script = lambda call: fault if "Entry 7." in call.text else right(call)
    job = site.run(job_for(site, f"{diary(200)}\n\n{LEASE}", [SIGNED, LAW]))
    assert cells(site, job) == {"Signed": ("found", "2020-05-03"), "Law": ("not-read",)}
    assert codes(job) == {"pieces-not-answered"}
    assert {one.state for one in site.library.results.of(job.params["resourceId"])} == {"partial"}

    alone = site.run(job_for(site, "Entry 7.", [SIGNED, LAW], name="short"))
    assert (alone.status, cells(site, alone)) == ("failed", dict.fromkeys(["Signed", "Law"], ("not-read",)))

    # The gap is not kept as an answer.
    model.script, asked = right, len(model.calls)
    again = site.run(job_for(site, f"{diary(200)}\n\n{LEASE}", [SIGNED, LAW], language="en"))
    assert cells(site, again)["Law"] == ("not-stated",)
    assert len(model.calls) - asked <= 2


def test_a_bare_number_or_year_is_a_value_only_if_the_model_meant_it(site, model):
    text = "The rent under the Housing Act of 1988 is due in 30 days, and the deposit is 1,500 in all."
    cases = {
        "Rent": ("money", "due in 30 days", "£500", ("unsupported",)),
        "Deposit": ("money", "the deposit is 1,500", "$1500", ("found", "1500")),
        "Signed": ("date", "Housing Act of 1988", "3 May 2020", ("unsupported",)),
        "Passed": ("date", "Housing Act of 1988", "1988-01-01", ("found", "1988")),
    }
    model.script = fields({name: [(quote, said)] for name, (_, quote, said, _) in cases.items()})
    wanted = {name: {"kind": one[0]} for name, one in cases.items()}
    job = site.run(job_for(site, text, wanted, sourceLanguage="en"))
    assert cells(site, job) == {name: one[-1] for name, one in cases.items()}


def test_a_reviewed_value_is_set_aside_while_its_field_is_of_another_kind(site, model):
    model.script = fields({"Signed": [("made on 3 May 2020", "3 May 2020")]})

    def run(**definition):
        job = site.run(job_for(site, LEASE, {"Signed": definition}))
        annotated = gather(site.library, lease, current(site.library.results.of(lease)))
        assert job.status == "complete"
        return [*annotated.cells[0].values], annotated.unmoved_warning

    lease = site.library.add(LEASE, name="lease")
    run()
    site.library.review(lease, "add", by="ann", type="Signed", start=5, end=10)
    values, warning = run(kind="date")
    assert values == ["2020-05-03"]
    assert "Signed at 5-10" in warning
    assert run(description="When it was made.") == (["lease"], None)
    run(kind="date")
    site.library.review(lease, "done", by="ann")
    assert run(kind="date") == (["2020-05-03"], None)


def test_a_model_that_refuses_much_fails_the_job(site, model):
    site.configure(context_tokens=1600, max_concurrency=1)
    model.script = lambda call: fields({})(call) if "Entry 0." in call.text else Answer("No.", stop="refusal")
    job = site.run(job_for(site, diary(400), [LAW]))
    assert (job.status, len(model.calls)) == ("failed", 10)


def test_a_page_that_was_not_read_leaves_no_cell_not_stated(site, model):
    model.script = fields({})
    (added,) = site.library.add_path(site.file("a.pdf", scan("Lease", picture("Law of Peru"))), ocr="never")
    job = site.run(
        {"metadata": {"type": "field-annotation"}, "params": {"resourceId": added, "fields": [LAW]}}
    )
    assert (codes(job), cells(site, job)) == ({"pages-not-read"}, {"Law": ("not-read",)})


def test_fields_share_calls_and_only_what_is_new_is_asked(site, model):
    text, ten = diary(400), [f"Field{number}" for number in range(10)]
    model.script = fields({"Field0": [("Entry 3.", "3")], "Field1": [("not in the text", "text")]})

    def asked(text, wanted):
        before = len(model.calls)
        assert site.run(job_for(site, text, wanted)).status == "complete"
        return model.calls[before:]

    first = asked(text, ten)
    assert len(first) > 3
    assert sum(len(call.text) for call in first) <= 1.05 * len(text)
    assert all(call.units == ten for call in first)
    assert [call.units for call in asked(text, [*ten, "Eleventh"])] == [["Eleventh"]] * len(first)
    (edit,) = asked(text.replace("Entry 250. Ada", "Entry 250. Later, Ada"), [*ten, "Eleventh"])
    assert ("Later, Ada" in edit.text, len(edit.units)) == (True, 11)
    many = asked("Short.", [f"Other{number}" for number in range(25)])
    assert sorted(len(call.units) for call in many) == [5, 20]


def test_a_quote_at_a_seam_is_one_annotation_even_if_only_the_neighbour_gives_it(site, model):
    def script(call):
        is_first = call.text.startswith("Entry 0.")
        last = [{"quote": call.text.rstrip()[-60:].partition(" ")[2], "value": True}]
        seam.extend(last if is_first else ())
        return {
            "Neighbour": last if is_first else [],
            "Both": seam if is_first or seam[0]["quote"] in call.text else [],
        }

    seam, model.script = [], script
    site.configure(max_concurrency=1)
    text = " ".join(f"Entry {number}. It is {number} times so." for number in range(900))
    job = site.run(job_for(site, text, {name: {"kind": "boolean"} for name in ("Neighbour", "Both")}))
    assert cells(site, job) == {"Neighbour": ("found", "true"), "Both": ("found", "true")}
    assert job.result["valuesFound"] == job.result["valuesCreated"] == len(site.annotations(job)) == 2


def test_rules_fill_fields_with_no_model(site, model):
    site.configure(model=None)
    wanted = {
        "Signed": {"kind": "date", "pattern": r"made on \d+ \w+ \d+"},
        "Tenant": {"pattern": r"Ltd and \K\w+ \w+"},
        "Law": {"terms": ["Norway", "Peru", *(f"Country {number}" for number in range(300))]},
        "Sublet": {"kind": "boolean", "terms": ["sublet"]},
        "Pets": {"kind": "boolean", "terms": ["dog"]},
    }
    assert cells(site, site.run(job_for(site, LEASE, wanted))) == {
        "Signed": ("found", "2020-05-03"),
        "Tenant": ("found", "Tom Okafor"),
        "Law": ("found", "Norway"),
        "Sublet": ("found", "true"),
        "Pets": ("not-stated",),
    }
    assert not model.calls


def test_a_small_model_reads_a_mails_headers_but_not_its_bcc(site, model):
    site.configure(answer_shape="guided")
    mail = "From: Ines Varga <iv@x.org>\nTo: tr@x.org\nBcc: secret@x.org\nSubject: Rent\n\nPaid."
    model.script = fields({"Sender": [("From: Ines Varga", "Ines Varga")]})
    assert cells(site, site.run(job_for(site, mail, ["Sender"]))) == {"Sender": ("found", "Ines Varga")}
    (call,) = model.calls
    assert "secret" not in json.dumps(call.body)
    assert call.schema["properties"]["Sender"]["maxItems"]


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ([], "at least 1"),
        (["Law", "law"], "twice"),
        (["File"], "another column"),
        (["Law", "Law.status"], "another column"),
        ([{"name": "A", "kind": "date", "values": ["x"]}], "has no kind"),
        ([{"name": "A", "kind": "boolean", "many": True}], "one value"),
        ([{"name": "A", "kind": "colour"}], "kind"),
    ],
)
def test_fields_that_make_no_table_are_refused(wanted, cause):
    with pytest.raises(InputError, match=cause):
        read_submission({"params": {"resourceId": "any", "fields": wanted}}, "field-annotation")
