"""Calendar files (iCalendar) and address cards (vCard), as labelled lines of plain text."""

import codecs
import quopri
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

from icalendar import vDDDTypes
from icalendar.parser import Contentline
from icalendar.timezone import tzp

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.members import harmless
from semiont_jobs.readers.containers.message import Message
from semiont_jobs.readers.declines import over_limit
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.text_files import marked_encoding

MAX_LINES = 500_000
MAX_DEPTH = 16

# In the order in which they are written.
_LABELS = {
    "X-WR-CALNAME": "Calendar", "NAME": "Calendar", "SUMMARY": "Title", "FN": "Name", "N": "Name",
    "NICKNAME": "Nickname", "X-MAIDENNAME": "Maiden name", "TITLE": "Job title", "ROLE": "Role",
    "ORG": "Company", "DTSTART": "Start", "DTEND": "End", "DURATION": "Duration", "DUE": "Due",
    "COMPLETED": "Completed", "RRULE": "Repeats", "RDATE": "Also on", "EXDATE": "Except on",
    "STATUS": "Status", "LOCATION": "Location", "ORGANIZER": "Organizer", "ATTENDEE": "Attendee",
    "CONTACT": "Contact", "TEL": "Phone", "EMAIL": "Email", "IMPP": "Chat", "ADR": "Address",
    "LABEL": "Address", "BDAY": "Birthday", "ANNIVERSARY": "Anniversary", "RELATED": "Related",
    "X-ABRELATEDNAMES": "Related", "MEMBER": "Member", "RESOURCES": "Resources", "CATEGORIES": "Categories",
    "URL": "Link", "CONFERENCE": "Link", "ATTACH": "Link", "COMMENT": "Comment", "X-WR-CALDESC": "",
    "DESCRIPTION": "", "X-ALT-DESC": "", "NOTE": "",
}  # fmt: skip
_TIMES = ("DTSTART", "DTEND", "DURATION", "DUE", "COMPLETED", "RDATE", "EXDATE", "BDAY", "ANNIVERSARY")
# These hold no text for a person, or repeat another property.
_TECHNICAL = re.compile(
    "VERSION|PRODID|CALSCALE|METHOD|UID|DTSTAMP|CREATED|LAST-MODIFIED|SEQUENCE|CLASS|TRANSP|PRIORITY|GEO|TZ"
    "|RECURRENCE-ID|RELATED-TO|PERCENT-COMPLETE|REQUEST-STATUS|FREEBUSY|COLOR|IMAGE|REFRESH-INTERVAL|SOURCE"
    "|REV|PHOTO|LOGO|SOUND|KEY|KIND|GENDER|LANG|MAILER|SORT-STRING|CLIENTPIDMAP|PROFILE|FBURL|CAL(ADR)?URI"
    "|[AD]ALARM|X-(MICROSOFT|MS-OLK|MS-OL|APPLE|GOOGLE|MOZ|MOZILLA|LOTUS|LIC|WR|PUBLISHED|PHONETIC)-.*"
    "|X-AB.*|X-TZNAME|X-SOURCE-URL"
)
_UNITS = {"SECONDLY": "second", "MINUTELY": "minute", "HOURLY": "hour", "DAILY": "day"}
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December"
_QUOTED_PRINTABLE = re.compile(rb"(?im)^([^:\n]{0,200}QUOTED-PRINTABLE[^:\n]{0,200}:)((?:.*=\n)*.*)")
_BARE_PARAMETER = re.compile(r";[\w -]*(?=;|$)")


@dataclass
class _Entry:
    """An event, a task, a card, or what holds them."""

    kind: str
    values: dict[str, list[str]] = field(default_factory=dict)


def read_calendar(data: bytes, media_type: str, options: ReadOptions) -> Document:
    reader = _Reader(Message(options.encoding))
    for line in _lines(data, reader.notes):
        reader.take(line)
    if not reader.entries:
        if not data.strip():
            raise DeclinedError("empty", "it is empty")
        raise DeclinedError(
            "corrupt", "it holds no calendar or card. If it is plain text, rename it to .txt."
        )
    if reader.open:
        reader.notes.warn("content-not-read", "it is cut short, so its end may be missing")
    if reader.unread:
        reader.notes.warn("content-not-read", f"not read: {', '.join(sorted(reader.unread)[:10])}")
    text = "\n\n".join(filter(None, map(_written, reader.entries))) + "\n"
    return Document(text, media_type, warnings=tuple(reader.notes.warnings), date=reader.start)


def shown_time(moment: date) -> str:
    """Return a day or a time as people write it. A zone's name would pass for a place, so give its offset."""
    day = f"{moment.day} {_MONTHS.split()[moment.month - 1]} {moment.year}"
    if not isinstance(moment, datetime):
        return day
    offset = moment.strftime("%z")
    zone = f"UTC{offset[:3]}:{offset[3:5]}".removesuffix("+00:00") if offset else ""
    return f"{day}, {moment:%H:%M} {zone}".rstrip()


def time_zone(name: str) -> tzinfo | None:
    """Return the zone with this name in the IANA database or in Windows."""
    with suppress(ValueError, OSError), warnings.catch_warnings(action="ignore"):
        return tzp.timezone(name)
    return None


def _lines(data: bytes, notes: Message) -> Iterator[str]:
    if (marked := marked_encoding(data)) and not data.startswith(codecs.BOM_UTF8):
        data = data.decode(marked, "replace").encode()
    data = re.sub(rb"\r*\n|\r", b"\n", data.removeprefix(codecs.BOM_UTF8))
    data = _QUOTED_PRINTABLE.sub(_unquoted, data)
    # A fold may fall inside a character, so it goes before the bytes are decoded.
    data = re.sub(rb"\n[ \t]", b"", data)
    if data.count(b"\n") > MAX_LINES:
        raise over_limit(f"{MAX_LINES:,} lines")
    label = re.search(rb"(?i);CHARSET=([\w-]+)", data)
    return filter(str.strip, notes.decode(data, label[1].decode() if label else "utf-8").split("\n"))


def _unquoted(found: re.Match[bytes]) -> bytes:
    return found[1] + re.sub(rb"\r?\n", rb"\\n", quopri.decodestring(found[2]))


class _Reader:
    def __init__(self, notes: Message) -> None:
        self.notes = notes
        self.entries: list[_Entry] = []
        self.open: list[_Entry] = []
        self.unread: set[str] = set()
        self.start: str | None = None

    def take(self, line: str) -> None:
        head, colon, rest = line.partition(":")
        name = head.partition(";")[0].rpartition(".")[2].strip().upper()
        if name == "BEGIN":
            if len(self.open) >= MAX_DEPTH:
                raise over_limit(f"{MAX_DEPTH} levels")
            self.open.append(_Entry(rest.strip().upper()))
            self.entries.append(self.open[-1])
        elif name == "END":
            del self.open[-1:]
        elif not (self.open and colon and re.fullmatch(r"[\w-]+", name)):
            self.unread.add("damaged lines")
        elif self.open[-1].kind in ("VTIMEZONE", "STANDARD", "DAYLIGHT", "VALARM"):
            return
        elif name in _LABELS:
            try:
                # Version 2.1 of vCard has parameters with no name, which the library refuses.
                _, parameters, value = Contentline(f"{_BARE_PARAMETER.sub('', head)}:{rest}").parts()
            except ValueError:
                self.unread.add("damaged lines")
            else:
                if shown := self._shown(name, parameters, value.strip()):
                    self.open[-1].values.setdefault(name, []).append(shown)
        elif not _TECHNICAL.fullmatch(name) and re.search(r"[^\W\d]{2}", rest):
            self.unread.add(f"the property {harmless(name)[:40]}")

    def _shown(self, name: str, parameters: Any, value: str) -> str:
        if name in _TIMES:
            return "; ".join(self._time(name, one, parameters.get("TZID")) for one in value.split(","))
        if name == "RRULE":
            return _rule(value)
        if name == "ATTACH" and (parameters.get("ENCODING") or value.startswith("data:")):
            self.unread.add("attached files")
            return ""
        if name == "X-ALT-DESC":
            return self.notes.visible(value).strip()
        if name == "STATUS":
            return "" if value.upper() == "CONFIRMED" else value.lower().replace("-", " ")
        if name == "N":
            family, given, middle, prefix, suffix, *_ = (value + ";;;;").split(";")
            return " ".join(filter(None, (prefix, given, middle, family, suffix)))
        if name in ("ADR", "ORG", "LABEL", "LOCATION"):
            pieces = re.split("\n" if name == "LOCATION" else "[;\n]", value)
            return ", ".join(filter(None, map(str.strip, pieces)))
        if name in ("ORGANIZER", "ATTENDEE", "TEL", "EMAIL", "MEMBER"):
            address = re.sub(r"(?i)^(mailto:|tel:|(urn:|invalid:|/).*)", "", value)
            address, person = address or parameters.get("EMAIL", ""), parameters.get("CN", "")
            person = ",".join(person) if isinstance(person, list) else person
            return f"{person} <{address}>" if person and address and person != address else person or address
        return value

    def _time(self, name: str, value: str, zone_name: object) -> str:
        try:
            moment = vDDDTypes.from_ical(value)
        except (ValueError, OverflowError):
            return value
        if not isinstance(moment, date):
            return str(moment) if isinstance(moment, timedelta) else value
        unknown_zone = ""
        if not isinstance(moment, datetime):
            # The end of an event of whole days is the first day that is not part of it.
            moment -= timedelta(days=name == "DTEND" and moment > date.min)
        elif zone_name and not moment.tzinfo:
            moment = moment.replace(tzinfo=time_zone(str(zone_name)))
            unknown_zone = "" if moment.tzinfo else f" ({zone_name})"
        if name == "DTSTART":
            self.start = self.start or moment.isoformat()
        return shown_time(moment) + unknown_zone


def _rule(value: str) -> str:
    """Return a rule of repetition in words, such as `every 2 weeks, on Monday, 5 times`."""
    rule = dict(one.partition("=")[::2] for one in value.upper().split(";"))
    if not (frequency := rule.pop("FREQ", "")):
        return value
    unit, interval = _UNITS.get(frequency, frequency.lower().removesuffix("ly")), rule.pop("INTERVAL", "1")
    words = [f"every {unit}" if interval == "1" else f"every {interval} {unit}s"]
    for key, setting in rule.items():
        if key == "BYDAY":
            for day in _DAYS:
                setting = re.sub(rf"([-+\d]*){day[:2].upper()}", rf"{day} (\1)", setting)
            words.append("on " + setting.replace(" ()", "").replace("(-1)", "(last)").replace(",", ", "))
        elif key == "COUNT":
            words.append(f"{setting} times")
        elif key == "UNTIL":
            with suppress(ValueError):
                setting = shown_time(date.fromisoformat(setting[:8]))
            words.append(f"until {setting}")
        elif key and key != "WKST":
            words.append(f"{key.removeprefix('BY').lower()} {setting}")
    return ", ".join(words)


def _written(entry: _Entry) -> str:
    values = entry.values
    for lesser, better in (("N", "FN"), ("LABEL", "ADR"), ("X-ALT-DESC", "DESCRIPTION")):
        words, known = (re.findall(r"\w+", " ".join(values.get(one, ()))) for one in (lesser, better))
        if set(words) <= set(known) or "".join(words) == "".join(known):
            values.pop(lesser, None)
    title = {"VEVENT": "Event", "VTODO": "Task"}.get(entry.kind, "Title")
    lines = (
        f"{title if name == 'SUMMARY' else label}: {value}" if label else f"\n{value}"
        for name, label in _LABELS.items()
        for value in values.get(name, ())
    )
    return "\n".join(dict.fromkeys(lines)).strip()
