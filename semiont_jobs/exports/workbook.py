"""Writing rows as an XLSX workbook in which every cell is a string."""

import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence

from semiont_jobs.errors import InputError
from semiont_jobs.readers.containers.members import CHUNK_BYTES

MAX_CELL = 32_767
"""The longest text in a cell. Excel counts UTF-16 units."""


def workbook(
    headings: Sequence[str], rows: Iterable[Sequence[str]], warn: Callable[[str], None]
) -> Iterator[bytes]:
    """Yield the file, a part at a time. One row is in memory at once."""
    import xlsxwriter

    cut = 0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        with xlsxwriter.Workbook(
            file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        ) as book:
            sheet = book.add_worksheet("Fields")
            # With the format "@", a cell stays text when somebody edits it.
            plain = {"num_format": "@", "valign": "top"}
            line, lines = book.add_format(plain), book.add_format(plain | {"text_wrap": True})
            for column, heading in enumerate(headings):
                width = {".status": 12, ".quote": 60, ".page": 6}.get(heading[heading.rfind(".") :], 24)
                sheet.set_column(column, column, max(width, min(len(heading) + 2, 60)))
                sheet.write_string(0, column, _writable(heading), book.add_format(plain | {"bold": True}))
            sheet.freeze_panes(1, 1)
            sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
            for number, row in enumerate(rows, 1):
                for column, text in enumerate(map(_writable, row)):
                    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL:
                        text, cut = units[: 2 * MAX_CELL - 2].decode("utf-16-le", "ignore") + "…", cut + 1
                    if sheet.write_string(
                        number, column, text, lines if len(text) > 24 or "\n" in text else line
                    ):
                        raise InputError(
                            "the table has more rows or columns than a sheet holds. Write it as CSV"
                        )
        if cut:
            warn(f"cells that were cut to Excel's {MAX_CELL:,} characters, which CSV keeps whole: {cut:,}")
        file.seek(0)
        yield from iter(functools.partial(file.read, CHUNK_BYTES), b"")


def _writable(text: str) -> str:
    return text.encode(errors="replace").decode()
