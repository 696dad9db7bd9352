"""The real recogniser. The first run downloads it."""

import textwrap

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.local_models.finders import check_ability
from semiont_jobs.local_models.recogniser import Recogniser
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName

pytestmark = pytest.mark.timeout(900)

MODEL = ModelName.parse(DEFAULT_MODEL).name


def found(site, text, types):
    site.configure(model=DEFAULT_MODEL)
    annotations = site.annotations(site.run(site.job(text, types)))
    positions = [(one["target"]["selector"][0], one["body"][0]["value"]) for one in annotations]
    return [(text[at["start"] : at["end"]], kind) for at, kind in positions]


def test_names_are_found_whole_whatever_stands_before_them(site):
    text = "🔭 In 1786 **Caroline\r\nHerschel** wrote from Paris to the Royal Society in London.\0"
    assert found(site, text, ["person", "Organisation", "Location"]) == [
        ("Caroline\r\nHerschel", "person"),
        ("Paris", "Location"),
        ("Royal Society", "Organisation"),
        ("London", "Location"),
    ]


def test_a_long_text_without_sentences_or_spaces_is_read_to_its_end(site):
    text = "word " * 700 + "!" * 700 + "x" * 3000 + ". Then Marie Curie went home."
    assert found(site, text, ["Person"]) == [("Marie Curie", "Person")]


@pytest.mark.parametrize(
    ("types", "cause"), [(["Disease"], "Person, Organization"), (None, "only finds names")]
)
def test_what_it_cannot_do_is_refused_with_the_way_out(types, cause):
    with pytest.raises(InputError, match=f"{cause}.*--model"):
        check_ability(ModelName.parse(DEFAULT_MODEL), types)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        check_ability(ModelName("local", str(tmp_path)), ["Person"])


def read(text):
    return [(text[one.start : one.end], one.kind) for one in Recogniser(MODEL).entities(text)]


def names(text):
    return [name for name, _ in read(text)]


def test_capitals_are_read_as_mixed_case():
    text = "Priya Nair joined Greenfield Motors in Toronto after she left NASA and the United Nations."
    assert len(read(text)) == 5
    assert read(text.upper()) == [(name.upper(), kind) for name, kind in read(text)]


def test_capitals_among_mixed_case_are_names_or_stress():
    text = "The buyer, Ines DUARTE, of OSLO, shall NOT pay NORTHGATE SHIPPING LTD or IBM in the US."
    assert read(text) == [
        ("Ines DUARTE", "Person"),
        ("OSLO", "Location"),
        ("NORTHGATE SHIPPING LTD", "Organization"),
        ("IBM", "Organization"),
        ("US", "Location"),
    ]


def test_offsets_hold_where_a_change_of_case_alters_the_length(site):
    text = "SELİM YILDIZ MET JÜRGEN STRAUß AND SEAN O'BRIEN IN İZMİR. JOHN McDONALD'S SON STAYED IN LONDON."
    assert [name for name, _ in found(site, text, ["Person", "Location"])] == [
        "SELİM YILDIZ",
        "JÜRGEN STRAUß",
        "SEAN O'BRIEN",
        "İZMİR",
        "JOHN McDONALD",
        "LONDON",
    ]


@pytest.mark.parametrize("item", ["{}\n", "{}\r\n", "{}\n\n", "- {}\n", "* {}\n", "• {} ", "1. {}\n", "{}\t"])
@pytest.mark.parametrize("case", [str, str.upper])
def test_each_item_of_a_list_is_a_name_of_its_own(item, case):
    cities = [*map(case, ["Lisbon", "Hamburg", "New York", "Madrid"])]
    assert read("Visits\n" + "".join(map(item.format, cities))) == [(city, "Location") for city in cities]


@pytest.mark.parametrize(
    "row", ["{}\t{}\t{}", "| {} | {} | {} |", "{},{},{}", "{};{};{}", '"{}","{}","{}"', "{}  {}    {}"]
)
def test_each_cell_of_a_table_is_a_name_of_its_own(row):
    rows = [("Ines Duarte", "Lisbon", "Siemens"), ("Oskar Brandt", "Hamburg", "Deutsche Bank")]
    text = "\n".join(row.format(*cells) for cells in [("Name", "City", "Employer"), *rows])
    kinds = "Person", "Location", "Organization"
    assert read(text) == [pair for cells in rows for pair in zip(cells, kinds, strict=True)]


def test_a_list_longer_than_a_window_is_cut_between_its_items():
    people = ["Oskar Brandt", "Priya Nair", "Sarah Jane Whitfield"] * 15
    assert names("\n".join(people)) == people


@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize("width", [16, 22, 30, 48, 72])
def test_a_name_may_run_across_a_wrapped_line(width, case):
    text = case(
        "Yesterday Oskar Brandt flew from New York to meet Priya Nair, who works for the Bank of England. "
        "They were joined by Sarah Whitfield in Cape Town."
    )
    wanted = ["Oskar Brandt", "New York", "Priya Nair", "Bank of England", "Sarah Whitfield", "Cape Town"]
    assert [name.replace("\n", " ") for name in names(textwrap.fill(text, width))] == [*map(case, wanted)]


def test_justified_prose_has_no_cells():
    assert names("It   was   Oskar   Brandt    who   came   to   New   York.") == [
        "Oskar   Brandt",
        "New   York",
    ]


def test_a_series_of_names_may_be_wrapped_inside_a_name():
    text = "Authors: Ines Duarte, Oskar Brandt, Sarah\nWhitfield, Priya Nair"
    assert names(text) == ["Ines Duarte", "Oskar Brandt", "Sarah\nWhitfield", "Priya Nair"]


@pytest.mark.parametrize(
    "address",
    [
        "https://en.example.org/wiki/Paris,_Texas",
        "HTTP://EXAMPLE.ORG/Ines_Duarte_(Lisbon)?from=Berlin,Madrid&to=Rome",
        "www.example.com/Ines-Duarte",
        "example.de/Berlin/Siemens",
        "<Ines.Duarte@Siemens.example>",
        "[this page](people/Ines_Duarte.md)",
    ],
)
def test_nothing_inside_an_address_is_marked(address):
    assert names(f"Oskar Brandt sent us {address}. Priya Nair read it.") == ["Oskar Brandt", "Priya Nair"]


def test_an_address_ends_with_its_cell():
    assert names("Ines Duarte,https://example.org/a,Lisbon,ines@example.org") == ["Ines Duarte", "Lisbon"]


@pytest.mark.parametrize(
    "name", ["K. Osei", "K. OSEI", "J. R. R. Tolkien", "A.B. Mensah", "Ines M. Duarte", "J.-P. Sartre"]
)
def test_initials_are_part_of_a_name(name):
    assert read(f"{name} wrote it, and it was signed by {name}.") == [(name, "Person")] * 2


def test_a_letter_that_numbers_something_is_no_initial():
    assert names("We chose plan B. Osei agreed.") == ["Osei"]
    assert names("A. Ines Duarte\nB. Oskar Brandt") == ["Ines Duarte", "Oskar Brandt"]


@pytest.mark.parametrize("text", ["", " \n\n", "|", ",,,\n;\t|", "https://example.org"])
def test_a_text_without_words_has_no_names(text):
    assert read(text) == []


def test_a_company_is_one_name_with_its_legal_form():
    names = [
        "Acme, Inc.",
        "Nordlys GmbH & Co. KG",
        "Kestrel Heavy Industries Co., Ltd.",
        "Siemens",
        "AB InBev",
    ]
    text = "The lease is between {} and {}, who own the quay. {} built it for {}, {} and others.".format(
        *names
    )
    assert [text[one.start : one.end] for one in Recogniser(MODEL).entities(text)] == names
