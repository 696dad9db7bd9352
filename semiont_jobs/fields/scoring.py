"""Holding the cells of a table against labelled ones, field by field."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from semiont_jobs.detection.values import finest
from semiont_jobs.jobs.types.fields import Field
from semiont_jobs.knowledge.annotated import Cell
from semiont_jobs.readers.field_labels import Label, LabelledFields
from semiont_jobs.wire import JsonObject

COUNTS = (
    *("cells", "cellsRight", "labelled", "right", "wrong", "spurious", "missed", "conflicts", "notRead"),
    *("evidence", "evidenceOverlaps"),
)
"""`labelled` to `missed` count values. `spurious` ones were given where the label says that there is none.

`evidence` counts the cells that have both a quote and a labelled span. The others count cells too.
"""
_MISTAKES = {"conflicts": "conflict", "wrong": "wrong", "spurious": "spurious", "notRead": "not-read"}


class FieldScore:
    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields
        self._counts = {one.name: Counter[str]() for one in fields}
        self._mistakes: list[JsonObject] = []

    def add(self, document: LabelledFields, cells: Iterable[Cell]) -> None:
        """Score one document's cells. A field that has no label there, not even null, is left out."""
        by_name = {one.field.casefold(): one for one in cells}
        for field in self._fields:
            if (label := document.labels.get(field.name)) is None:
                continue
            cell = by_name.get(field.name.casefold()) or Cell(field.name, "not-read", (), ())
            counts = _counted(field, label, cell)
            self._counts[field.name] += counts
            if not counts["cellsRight"]:
                kinds = (kind for name, kind in _MISTAKES.items() if counts[name])
                self._mistakes.append(
                    {
                        "document": document.id,
                        "field": field.name,
                        "mistake": next(kinds, "missed"),
                        "label": [*label.values],
                        "status": cell.status,
                        "values": [*cell.values],
                        "quotes": [document.text[one.start : one.end] for one in cell.candidates],
                    }
                )

    def report(self) -> JsonObject:
        """Return the `COUNTS` of each field and of all, and each cell that is not as labelled."""

        def row(counts: Counter[str]) -> JsonObject:
            accuracy = counts["cellsRight"] / counts["cells"] if counts["cells"] else None
            return {name: counts[name] for name in COUNTS} | {"accuracy": accuracy}

        return {
            "fields": {name: row(counts) for name, counts in self._counts.items()},
            "overall": row(sum(self._counts.values(), Counter())),
            "mistakes": self._mistakes,
        }


def _counted(field: Field, label: Label, cell: Cell) -> Counter[str]:
    counts = Counter(cells=1, labelled=len(label.values), notRead=int(cell.status == "not-read"))
    if label.spans and cell.candidates:
        counts["evidence"] = 1
        counts["evidenceOverlaps"] = int(
            any(start < one.end and one.start < end for start, end in label.spans for one in cell.candidates)
        )
    if cell.status == "conflict":
        return counts + Counter(conflicts=1)
    right = sum(any(_is_same(field, wanted, one) for one in cell.values) for wanted in label.values)
    others = sum(not any(_is_same(field, wanted, one) for wanted in label.values) for one in cell.values)
    # A single value that is wrong is one mistake, and not a miss as well.
    missed = len(label.values) - right if field.many or not others else 0
    counts.update({"right": right, "missed": missed, "wrong" if label.values else "spurious": others})
    counts["cellsRight"] = int(not (others or missed or counts["notRead"]))
    return counts


def _is_same(field: Field, label: str, value: str) -> bool:
    if field.kind == "money":
        # A label may leave the currency out.
        return finest("money", [label, value]) == [value]
    return label == value if field.kind != "text" else _plain(label) == _plain(value)


def _plain(text: str) -> str:
    """Set aside case, spacing, the shape of quote marks, and a stop or comma at the end."""
    folded = unicodedata.normalize("NFKC", text).casefold().translate(str.maketrans("‘’“”", "''\"\""))
    return "".join(folded.split()).rstrip(".,;:")
