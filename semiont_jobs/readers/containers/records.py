"""The rows of CSV, TSV and JSONL files as documents, one at a time."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from semiont_jobs.errors import InputError
from semiont_jobs.readers.containers.members import Names
from semiont_jobs.readers.containers.rows import (
    MAX_ROWS_ABOVE_HEADER,
    Fields,
    Header,
    Row,
    column_of,
    no_such_column,
)
from semiont_jobs.readers.declines import too_large
from semiont_jobs.readers.media_types import PLAIN, suffix_of
from semiont_jobs.readers.parts import SEPARATOR, Part, Unread
from semiont_jobs.text_files import MAX_DOCUMENT_BYTES, detected_encoding, marked_encoding
from semiont_jobs.wire import JobWarning

_HEAD_CHARACTERS = 2**18
_SAMPLE_BYTES = 2**20
_SURROGATE = re.compile("[\ud800-\udfff]")
_NAME_THE_ENCODING = "Name its encoding with --encoding."


def record_parts(table: str, rows: Iterable[Row], fields: Fields) -> Iterator[Part | Unread]:
    names, number = Names(), 0
    for number, row in enumerate(rows, 1):
        key, warning = row.id if fields.id else str(number), ""
        if not key:
            key, warning = f"row-{number}", f"{row.place} has no id, so it is named by its number"
        elif key in names:
            warning = f"{row.place} repeats the id of an earlier row, so a number was added to its name"
        name = table + SEPARATOR + (names.give(key) if fields.id else key)
        if _SURROGATE.search(row.text + row.id):
            reason = f"cannot read {name}: {row.place} has bytes that are no text. {_NAME_THE_ENCODING}"
            yield Unread(name, reason, InputError(reason), "broken-row")
        elif row.problem:
            yield Unread(name, f"cannot read {name}: {row.place} {row.problem}", code="broken-row")
        elif not row.text.strip():
            yield Unread(name, f"cannot read {name}: {row.place} has no text", code="blank-row")
        else:
            warnings = (JobWarning(code="record-id", message=warning),) if warning else ()
            # Reading strips one byte-order mark, which would shift the offsets.
            data = row.text.encode("utf-8-sig" if row.text.startswith("\ufeff") else "utf-8")
            yield Part(name, data, PLAIN, warnings, is_decoded=True)
    if not number:
        yield Unread(table, f"{table} has no rows below its header")


def table_encoding(stream: IO[bytes]) -> str | None:
    """The encoding that is detected in the table's first stretch that is not plain ASCII."""
    encoding = None
    while sample := stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES):
        if (encoding := detected_encoding(sample)) or not sample.isascii():
            break
    stream.seek(0)
    return encoding


def text_rows(stream: IO[bytes], name: str, fields: Fields, encoding: str | None) -> Iterator[Row]:
    encoding, suffix = marked_encoding(stream.read(4)) or encoding, suffix_of(name)
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding or "utf-8", "surrogateescape", newline="")
    try:
        head = text.read(_HEAD_CHARACTERS)
        text.seek(0)
        if head[:100].count("\0") > 2:
            raise UnicodeError
        if suffix in (".jsonl", ".ndjson"):
            yield from _json_rows(text, fields)
        else:
            yield from _delimited_rows(text, head, "\t,;|" if suffix == ".tsv" else ",;\t|", fields)
    except UnicodeError:
        raise InputError(f"it is binary, cut short, or in another encoding. {_NAME_THE_ENCODING}") from None
    finally:
        if not stream.closed:
            text.detach()


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_DOCUMENT_BYTES + 1):
        if len(line) > MAX_DOCUMENT_BYTES:
            limit = MAX_DOCUMENT_BYTES // 10**6
            raise too_large(f"a line is longer than the limit of {limit} MB")
        yield line


def _delimited_rows(text: IO[str], head: str, delimiters: str, fields: Fields) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    tops = {
        delimiter: [
            cells or []
            for _, cells in islice(_split(io.StringIO(head, ""), delimiter), MAX_ROWS_ABOVE_HEADER)
        ]
        for delimiter in delimiters
    }
    headers = {delimiter: found for delimiter, top in tops.items() if (found := Header.find(top, fields))}
    if not headers:
        error = no_such_column(fields, max(tops.values(), key=lambda top: sum(map(len, top[:10])))[:10])
        raise InputError(f"{error}. {_NAME_THE_ENCODING}") if _SURROGATE.search(head) else error
    delimiter = max(headers, key=lambda one: len(headers[one].cells))
    header = headers[delimiter]
    width = len(header.cells)
    for line, cells in islice(_split(_lines(text), delimiter, width), header.index + 1, None):
        place = f"line {line}"
        if cells is None:
            yield Row(place, problem="has a quotation mark that is not closed, or not doubled")
        elif width > 1 and any(cell.strip() for cell in cells[width:]):
            yield Row(place, problem=f"has {len(cells)} cells, and the header has {width}. Quote its text.")
        elif row := header.row(place, [f"{delimiter} ".join(cells)] if width == 1 and any(cells) else cells):
            yield row


def _split(lines: Iterable[str], delimiter: str, width: int = 0) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line number and its cells. A stray quotation mark costs only its own line."""
    source, again, taken = iter(lines), deque[str](), list[str]()
    padding = re.compile(rf'" +(?={re.escape(delimiter)}|[\r\n]|$)')

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(source, "")):
            taken.append(line)
            yield line

    def reader(some: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(some, delimiter=delimiter, strict=True, skipinitialspace=True)

    number, rows, is_second_try = 1, reader(feed()), False
    while True:
        taken.clear()
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            rows = reader(feed())
            if (unpadded := padding.sub('"', taken[-1])) != taken[-1] and not is_second_try:
                again.extendleft(reversed([*taken[:-1], unpadded]))
                is_second_try = len(taken) > MAX_ROWS_ABOVE_HEADER
                continue
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            # Many programs write TSV with no quoting, so that a text may start with a quotation.
            yield number, taken[0].rstrip("\r\n").split("\t") if delimiter == "\t" else None
        else:
            if delimiter == "\t" and (len(taken) > 1 or len(cells) < width) and _are_rows(taken, width):
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                cells, rows = taken[0].rstrip("\r\n").split("\t"), reader(feed())
            yield number, cells
        number, is_second_try = number + len(taken), False


def _are_rows(lines: list[str], width: int) -> bool:
    """Whether each line is a whole row of a TSV, so that its quotation marks are part of its text."""
    return width > 1 and all(line.count("\t") == width - 1 for line in lines if line.strip())


def _json_rows(text: IO[str], fields: Fields) -> Iterator[Row]:
    keys: dict[str, None] = {}
    for _, record in _objects(text):
        keys |= dict.fromkeys(record or ())
        if record and Header.find([list(record)], fields):
            break
    else:
        if not keys:
            raise InputError("no line of it is a JSON object. JSONL has one whole object on each line.")
        raise no_such_column(fields, [list(keys)])
    text.seek(0)
    for line, record in _objects(text):
        if record is None:
            yield Row(f"line {line}", problem="is not a JSON object")
            continue
        key, value = _value(record, fields.id), _value(record, fields.text)
        key = key.strip() if isinstance(key, str) else ""
        if isinstance(value, str | None):
            yield Row(f"line {line}", key, value or "")
        else:
            yield Row(f"line {line}", key, problem=f"has something other than text in {fields.text!r}")


def _objects(text: IO[str]) -> Iterator[tuple[int, dict[str, Any] | None]]:
    # Numbers stay as they are written, since an id of 1.10 is not the id 1.1.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    for number, line in enumerate(_lines(text), 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                record = decoder.decode(line)
            except (ValueError, RecursionError):
                record = None
            yield number, record if isinstance(record, dict) else None


def _value(record: dict[str, Any], field: str | None) -> Any:
    if field is None or field in record:
        return record.get(field or "")
    try:
        column = column_of(field, list(record))
    except InputError:
        return None
    return None if column is None else list(record.values())[column]
