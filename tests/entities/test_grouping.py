import random

import pytest

from semiont_jobs.entities.register import Register
from semiont_jobs.names.grouping import group_document
from tests.mentions import unbracket


def entities(*documents, kind="Person"):
    register = Register()
    for marked in documents:
        register.add((one.usage, one.alias, 1) for one in group_document(*unbracket(marked, kind)))
    return [entity for entity, _ in register.entities()]


def groups(*documents, kind="Person"):
    return sorted(sorted(one.aliases) for one in entities(*documents, kind=kind))


PEOPLE = [
    "Sherlock Holmes = Holmes = Mr. Holmes = SHERLOCK HOLMES = Holmes’s = S. Holmes = Sherlock",
    "Sherlock Holmes = Holmes, Sherlock = Sherlock Holmes, Esq.",
    "Mr. Bennet = Mr Bennet / Mrs. Bennet / Miss Bennet / Bennet",
    "Sherlock Holmes = Sherlock / Mycroft Holmes / Holmes / Mr. Holmes",
    "Jane Bennet = Jane / Mr. Bennet / Mrs. Bennet",
    "Sherlock Holmes / Mrs. Holmes",
    "John Dashwood = Mr. John Dashwood = Mr. Dashwood / Mrs. John Dashwood = Mrs. Dashwood",
    "Miss Bingley / Bingley",
    "Kim Lee / Mr. Lee / Ms. Lee",
    "Ngozi Okafor = Ms. Okafor = Dr. Okafor = Okafor",
    "Barack Obama = Mr. Obama / Michelle Obama / Obama",
    "Barack Obama = President Obama = Mr. Obama = Obama = Senator Barack Obama",
    "Dr. Grant / Captain Grant / Mrs. Grant",
    "George W. Bush / George H. W. Bush / George Bush",
    "John Ronald Reuel Tolkien = J.R.R. Tolkien = J. R. R. Tolkien = Tolkien",
    "John Smith / Jane Smith / J. Smith",
    "Henry Ford / Henry Ford II / Ford",
    "Martin Luther King, Jr. = Martin Luther King Jr = Dr. King",
    "Sir Walter Elliot = Sir Walter / Mr. Elliot",
    "King John / John Smith",
    "Vincent van Gogh = van Gogh = Van Gogh",
    "José Martí = Jose Marti = poor Martí",
    "Holmes / the brother of Holmes / Holmes's Boswell",
    "Mr. and Mrs. Bennet / Mrs. Bennet",
    "Мария Иванова = ИВАНОВА / 毛泽东 / ? / 🙂",
]
FIRMS = [
    "Acme Corporation = ACME Corp. = Acme = Acme, Inc. = Acme's = the Acme Company",
    "Acme Corp. = Acme / Acme Holdings",
    "Acme Ltd = Acme Limited / Acme GmbH / Acme",
    "Johnson & Johnson = Johnson and Johnson = J&J",
    "World Health Organization = WHO = W.H.O. = the WHO",
    "Federal Bureau of Investigation = FBI",
    "American Bar Association / American Bankers Association / ABA",
    "Goldman Sachs Group, Inc. = Goldman Sachs = Goldman",
    "Ford Foundation / Ford",
    "Bank of America / Bank / America",
    "General Motors / General Electric / General",
]


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        *(("Person", case) for case in PEOPLE),
        *(("ORG", case) for case in FIRMS),
        ("Location", "New York = NEW YORK = NY / York / New York Harbor"),
        ("Location", "the United States = U.S. = US / Virginia / West Virginia"),
        ("Language", "C / C++ / C#"),
        ("Amount", "1.5 mg / 15 mg / 1 5 mg / -5% / 5%"),
    ],
)
def test_names_in_one_document(kind, case):
    expected = [group.split(" = ") for group in case.split(" / ")]
    text = " saw ".join(f"[{name}]" for group in expected for name in group)
    assert groups(text, kind=kind) == sorted(map(sorted, expected))


def test_titles_and_suffixes_are_read_beside_the_span():
    text = "Mr. [Bennet] and Mrs.\n[Bennet]. Mr. and Mrs. [Bennet] saw the King. [Lucas] of Baker St. [Lucas]"
    assert groups(text) == [["Lucas"], ["Mr. Bennet"], ["Mr. and Mrs. Bennet"], ["Mrs. Bennet"]]
    assert groups("[Acme] Ltd sued [Acme] GmbH", kind="Company") == [["Acme GmbH"], ["Acme Ltd"]]


def test_a_document_can_define_a_short_name():
    text = '[Hypertension] ([HTN]), [gout] ([CKD]) and [Northern Freight LLC|Party] (the "[Carrier|Party]")'
    assert groups(text, kind="Disease") == [
        ["CKD"],
        ["Carrier", "Northern Freight LLC"],
        ["HTN", "Hypertension"],
        ["gout"],
    ]


DOCUMENTS = [
    "[Sherlock Holmes] is [Holmes]. [John Watson] is Dr. [Watson].",
    "[Mycroft Holmes] is [Holmes].",
    "[Holmes], [Watson] and [John] were in [Washington|Location].",
    "Mr. [Sherlock Holmes] met [Washington] of the [World Health Organization|Organization].",
    "[WHO|Organization], [BP|Organization]",
    "[Boston Partners|Organization]",
]


def test_a_short_name_joins_first_within_its_document_and_then_only_where_one_fits():
    assert groups(*DOCUMENTS) == [
        ["BP"],
        ["Boston Partners"],
        ["Dr. Watson", "John Watson", "Watson"],
        ["Holmes"],
        ["Holmes", "Mr. Sherlock Holmes", "Sherlock Holmes"],
        ["Holmes", "Mycroft Holmes"],
        ["John"],
        ["WHO", "World Health Organization"],
        ["Washington"],
        ["Washington"],
    ]


def test_a_given_name_joins_across_documents_once_one_of_them_has_used_it():
    assert groups("[Jane Bennet]", "[Jane]") == [["Jane"], ["Jane Bennet"]]
    assert groups("[Jane Bennet] is [Jane]", "[Jane]") == [["Jane", "Jane Bennet"]]
    assert len(groups("[Jane Bennet] is [Jane]", "[Jane]", "[Jane Fairfax]")) == 3


def test_an_id_outlasts_more_mentions_and_titles():
    [before], [after] = entities("[Ada King]"), entities("[Ada King], [Ada]", "Dr. [Ada King], Ms. [King]")
    assert (before.id, before.name) == (after.id, after.name)


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_documents_makes_no_difference(seed):
    chance = random.Random(seed)
    names = [
        f"[{name}|{kind}]"
        for kind, cases in (("Person", PEOPLE), ("Company", FIRMS))
        for case in chance.sample(cases, 6)
        for name in case.replace(" / ", " = ").split(" = ")
    ]
    documents = [" saw ".join(chance.sample(names, 4)) for _ in range(25)]
    found = entities(*documents)
    assert found == entities(*chance.sample(documents, 25))
    assert len({one.id for one in found}) == len(found)
    assert sum(one.mentions for one in found) == 100
