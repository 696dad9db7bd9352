"""A mailbox whose senders and recipients are known, in the spellings of RFC 5322 and of Outlook."""

import itertools
from collections import Counter
from email.header import Header

from semiont_jobs.names.name import fold

PEOPLE = [
    *[("Ines", "Varga"), ("Tomas", "Reck"), ("Katharina", "Lindqvist"), ("Jürgen", "Müller")],
    *[("Sean", "O'Brien"), ("Jan", "van der Berg"), ("María José", "García López"), ("Wei", "Sun")],
    *[("Anne-Marie", "Dubois"), ("John Q.", "Public"), ("Maria", "Sales"), ("Ольга", "Петрова")],
    ("Paris", "Okafor"),
]
SPELLINGS = [
    ("{first} {last}", "{name} <{address}>"),
    ("{first} {last}", '"{name}" <{address}>'),
    ("{last}, {first}", '"{name}" <{address}>'),
    ("{last}, {first}", "{name} <{address}>"),
    ("{last}, {first}", "{encoded} <{address}>"),
    ("{first} {last}", "{address} ({name})"),
    ("{first} {last}", "\"'{name}'\" <{address}>"),
    ("{first} {last}", "'{name}' <{address}>"),
    ("{last}, {first}", '"{name} (Finance)" <{address}>'),
    ("{first} {last}", "{name} [mailto:{address}]"),
    ("{last}, {first}", '"{name}" </O=FIRM/OU=EXCHANGE/CN=RECIPIENTS/CN=U17>'),
    ("{first} {last}", '"{name} via Berths" <berths@lists.example.org>'),
    ("{address}", "{address}"),
    ("{address}", '"{address}" <{address}>'),
]
NOT_PEOPLE = [
    "Harbour Team <harbour@example.org>",
    '"Nordlys, Inc." <post@nordlys.example>',
    "Fjordline <post@fjordline.example>",
    "undisclosed-recipients:;",
    "noreply@example.org",
    "All Staff <all@example.org>",
]


def mailbox(messages=50):
    """The text of an MBOX file, and for each message the words to be marked in its headers."""
    people, spellings, texts, expected = itertools.cycle(PEOPLE), itertools.cycle(SPELLINGS), [], []

    def party():
        (first, last), (order, spelling) = next(people), next(spellings)
        letters = "".join(filter(str.isalpha, fold(first[0] + last).encode("ascii", "ignore").decode()))
        address = f"{letters or 'op'}@example.org"
        expected[-1].append(name := order.format(first=first, last=last, address=address))
        return spelling.format(name=name, address=address, encoded=Header(name, "utf-8").encode())

    for number in range(messages):
        expected.append([])
        sender, both = party(), (",\n ", "; ")[number % 2].join([party(), party()])
        lines = [f"From: {sender}", f"To: Pilots: {both};" if number % 10 == 0 else f"To: {both}"]
        lines += [f"Cc: {party()}, {NOT_PEOPLE[number % len(NOT_PEOPLE)]}", f"Bcc: {party()}"]
        lines += ["Date: Sun, 03 Mar 2024 10:15:00 +0100", "Subject: Notes for Ada Lovelace"]
        body = f"Content-Type: text/plain; charset=utf-8\n\nBerth {number} in Turin is free from May.\n"
        texts.append("From - Sun Mar  3 10:15:00 2024\n" + "\n".join([*lines, body]))
    return "\n".join(texts), expected


def misses(documents, expected):
    """Given the lines of a JSONL export: the parties not marked whole, and the headers' other marks."""
    missed, others = [], []
    for one in documents:
        text, number = one["text"], int(one["id"].rpartition("-")[2])
        wanted = Counter((name, "Person") for name in [*expected[number - 1], "Ada Lovelace"])
        marks = [mark for mark in one["entities"] if mark["start"] < text.index("\n\n")]
        found = Counter((text[mark["start"] : mark["end"]], mark["type"]) for mark in marks)
        missed += (wanted - found).elements()
        others += (found - wanted).elements()
    return missed, others
