"""The rows of a table: finding its header, and each row's id and text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from semiont_jobs.errors import InputError
from semiont_jobs.readers.containers.members import harmless

MAX_ROWS_ABOVE_HEADER = 100


class Fields(NamedTuple):
    text: str
    id: str | None


class Row(NamedTuple):
    place: str
    """Where the user finds it, such as "line 7"."""
    id: str = ""
    text: str = ""
    problem: str = ""
    """Why it cannot be read, worded to follow `place`."""


@dataclass(frozen=True)
class Header:
    index: int
    """The header's position among the table's rows."""
    cells: list[str]
    text_column: int
    id_column: int | None

    @classmethod
    def find(cls, rows: Iterable[Sequence[str]], fields: Fields) -> Self | None:
        """The first row that has the fields."""
        for index, row in enumerate(rows):
            if (text := column_of(fields.text, row)) is None:
                continue
            key = column_of(fields.id, row) if fields.id else None
            if key is not None or not fields.id:
                return cls(index, list(row), text, key)
        return None

    def row(self, place: str, cells: Sequence[str]) -> Row | None:
        """The row's id and text, or None for an empty row or a repeat of the header."""
        if not any(cell.strip() for cell in cells) or (len(cells) > 1 and list(cells) == self.cells):
            return None
        key, text = (
            cells[column].strip() if column is not None and column < len(cells) else ""
            for column in (self.id_column, self.text_column)
        )
        return Row(place, key, text.replace("\r\n", "\n").replace("\r", "\n"))


def column_of(field: str, names: Sequence[str]) -> int | None:
    """The field's column, if any. Letter case and spaces count only where they tell two columns apart."""
    alike = [at for at, name in enumerate(names) if _plain(name) == _plain(field)]
    found = [at for at in alike if names[at].strip() == field.strip()] or alike
    if len(found) > 1:
        raise InputError(f"it has {len(found)} columns named {field!r}. Rename all but one.")
    return found[0] if found else None


def no_such_column(fields: Fields, rows: Iterable[Sequence[str]]) -> InputError:
    """The error for a table with no header. `rows` are those among which it should have been."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    with_text = [row for row in filled if column_of(fields.text, row) is not None]
    flag, field = ("--id-field", fields.id) if with_text else ("--text-field", fields.text)
    names = max(with_text or filled, key=len, default=[])
    if not names:
        return InputError("it has no rows")
    listed = ", ".join(harmless(name[:40]) for name in names[:50]) + (", …" if len(names) > 50 else "")
    return InputError(f"it has no column {field!r} for {flag}. Its columns are: {listed}")


def _plain(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split()).casefold()
