"""The export formats. The command, the server and the page's menu all read this table.

`--help` loads it, so it imports nothing of ours.
"""

from typing import Literal, NamedTuple


class Format(NamedTuple):
    writer: str
    """The name of its function in `writers.py`."""
    download: tuple[str, str]
    """The file's name and media type over HTTP."""
    menu: tuple[int, str, str]
    """Its place in the page's menu, its title, and a hint."""
    zipped: tuple[str, str] | None = None
    """In place of `download`, if several documents make a folder."""
    imports: Literal["mentions", "spans"] | None = None
    """Which marks `import` can take back from it. The library records those that each export held."""
    has_columns: bool = False
    """Whether the writer needs the attributes' names beforehand, which takes a pass over the documents."""
    of_entities: bool = False
    """Whether it shows the library's entities, and so takes the latest job for each entity type."""


FORMATS = {
    "w3c": Format(
        "as_w3c",
        ("annotations.jsonld", "application/ld+json"),
        (4, "W3C", "Web Annotations"),
        imports="mentions",
    ),
    "html": Format(
        "as_html",
        ("annotations.html", "text/html"),
        (7, "HTML", "{pages} to pass on"),
        zipped=("annotations.zip", "application/zip"),
    ),
    "csv": Format(
        "as_csv", ("annotations.csv", "text/csv"), (1, "CSV", "a row for each mark"), has_columns=True
    ),
    "jsonl": Format(
        "as_jsonl",
        ("annotations.jsonl", "application/x-ndjson"),
        (3, "JSONL", "to train or evaluate"),
        imports="mentions",
    ),
    "label-studio": Format(
        "as_label_studio",
        ("label-studio.json", "application/json"),
        (5, "Label Studio", "tasks"),
        imports="spans",
    ),
    "label-studio-config": Format(
        "as_label_studio_config",
        ("label-studio.config.xml", "application/xml"),
        (6, "Label Studio", "config"),
    ),
    "entities": Format(
        "as_entities",
        ("entities.csv", "text/csv"),
        (2, "Entities", "a row for each entity"),
        of_entities=True,
    ),
}
