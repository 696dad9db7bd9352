"""The export formats. The command, the server and the page's menu all read this table.

`--help` loads it, so it imports nothing of ours. The writer of `some-name` is `writers.as_some_name`,
but for the table of fields, which is written from its rows.
"""

from typing import Literal, NamedTuple


class Format(NamedTuple):
    download: tuple[str, str]
    """The file's name and media type over HTTP."""
    menu: tuple[int, str, str]
    """Its place in the page's menu, its title, and a hint."""
    zipped: tuple[str, str] | None = None
    """In place of `download`, if several documents make a folder."""
    imports: Literal["mentions", "spans"] | None = None
    """Which marks `import` can take back from it. The library records those that each export held."""
    names_entities: bool = True
    """Whether it says which entity a mention is of. Working that out takes time and memory."""
    has_columns: bool = False
    """Whether the writer needs the attributes' names beforehand, which takes a pass over the documents."""
    of_entities: bool = False
    """Whether it shows the library's entities."""
    is_table: bool = False
    """Whether it is the table of fields, which has a row also for a file with no result."""


FORMATS = {
    "w3c": Format(
        ("annotations.jsonld", "application/ld+json"),
        (6, "W3C", "Web Annotations"),
        imports="mentions",
        names_entities=False,
    ),
    "html": Format(
        ("annotations.html", "text/html"),
        (9, "HTML", "{pages} to pass on"),
        zipped=("annotations.zip", "application/zip"),
    ),
    "csv": Format(("annotations.csv", "text/csv"), (1, "CSV", "a row for each mark"), has_columns=True),
    "jsonl": Format(
        ("annotations.jsonl", "application/x-ndjson"),
        (5, "JSONL", "to train or evaluate"),
        imports="mentions",
    ),
    "label-studio": Format(
        ("label-studio.json", "application/json"),
        (7, "Label Studio", "tasks"),
        imports="spans",
        names_entities=False,
    ),
    "label-studio-config": Format(
        ("label-studio.config.xml", "application/xml"), (8, "Label Studio", "config"), names_entities=False
    ),
    "entities": Format(
        ("entities.csv", "text/csv"), (2, "Entities", "a row for each entity"), of_entities=True
    ),
    "table": Format(("table.csv", "text/csv"), (3, "Table of fields", "as CSV"), is_table=True),
    "table-xlsx": Format(
        ("table.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
        (4, "Table of fields", "for Excel"),
        is_table=True,
    ),
}
