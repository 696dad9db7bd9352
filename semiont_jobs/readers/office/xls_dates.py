"""The dates of an XLS file as their cells show them. The converter gives them all in ISO 8601."""

import io
import re
from functools import cached_property
from typing import Any

from semiont_jobs.readers.office import dates

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?: [\d:.]+)?|\d+:\d\d:[\d.]+")


class XlsDates:
    def __init__(self, stream: bytes) -> None:
        self._stream = stream

    @cached_property
    def _book(self) -> Any:
        import xlrd

        # Its log would print the document's words.
        return xlrd.open_workbook(
            file_contents=self._stream,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            logfile=io.StringIO(),
        )

    @cached_property
    def _formats(self) -> dict[int, str]:
        known = self._book.format_map.items()
        codes = {
            number: it.format_str or "" for number, it in known if number not in (14, 22)
        } | dates.BUILT_IN
        used = enumerate(codes.get(style.format_key, "") for style in self._book.xf_list)
        return {at: code for at, code in used if dates.is_date(code)}

    def applied(self, name: str, rows: list[list[str]]) -> list[list[str]]:
        """The sheet's rows, from its first row and column in use, with the formats of dates applied."""
        if not any(_ISO.fullmatch(cell) for row in rows for cell in row):
            return rows
        try:
            sheet = self._book.sheet_by_name(name) if self._formats else None
        except Exception:  # xlrd answers what it does not know with errors of any class, and ISO is no loss
            return rows
        if sheet is not None:
            self._apply(sheet, rows)
            self._book.unload_sheet(name)
        return rows

    def _apply(self, sheet: Any, rows: list[list[str]]) -> None:
        filled = [
            [at for at, it in enumerate(sheet.row_values(row)) if it != ""] for row in range(sheet.nrows)
        ]
        shown = [[at for at, it in enumerate(row) if it] for row in rows]
        pairs = [(at, row) for at, row in enumerate(filled) if row], [it for it in enumerate(shown) if it[1]]
        # The two readers' cells are paired in order, wherever they agree on how many there are.
        for (row, columns), (line, places) in (
            zip(*pairs, strict=True) if len(pairs[0]) == len(pairs[1]) else ()
        ):
            for column, place in zip(columns, places, strict=True) if len(columns) == len(places) else ():
                code = self._formats.get(sheet.cell_xf_index(row, column))
                if code and isinstance(value := sheet.cell_value(row, column), float):
                    rows[line][place] = (
                        dates.date_text(value, code, bool(self._book.datemode)) or rows[line][place]
                    )
