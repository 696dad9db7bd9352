"""The properties in which Outlook keeps an item, whether they came from an MSG file or a winmail.dat."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

Key = int | str
"""A property's tag; or for a named one, its number added to its set; or a custom field's name."""

APPOINTMENT, TASK, ADDRESS, COMMON, JOURNAL = (one << 16 for one in (0x2002, 0x2003, 0x2004, 0x2008, 0x200A))
NARROW, WIDE, BINARY = 0x001E, 0x001F, 0x0102
PUBLIC_STRINGS = uuid.UUID("00020329-0000-0000-c000-000000000046")

_LABELS = {65001: "utf-8", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 50220: "iso-2022-jp"} | {
    28590 + number: f"iso-8859-{number}" for number in range(1, 16)
}


@dataclass
class Storage:
    """The properties of an item, a recipient or an attachment. Each stream is read when it is asked for."""

    numbers: dict[Key, int] = field(default_factory=dict)
    streams: dict[tuple[Key, int], list[Callable[[], bytes]]] = field(default_factory=dict)
    recipients: list["Storage"] = field(default_factory=list)
    attachments: list["Storage"] = field(default_factory=list)
    embedded: "Callable[[], Storage] | None" = None
    is_damaged: bool = False

    def values(self, key: Key, kind: int = BINARY) -> list[bytes]:
        return [read() for read in self.streams.get((key, kind), ())]

    def binary(self, key: Key) -> bytes | None:
        return next(iter(self.values(key)), None)

    def time(self, *keys: Key) -> datetime | None:
        ticks = next(filter(None, map(self.numbers.get, keys)), 0)
        moment = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=min(ticks, 2**61) // 10)
        # Outlook writes the year 4501 for no date.
        return moment if 1601 < moment.year < 4500 else None

    def label(self, *tags: int) -> str | None:
        page = next(filter(None, map(self.numbers.get, tags)), None)
        return _LABELS.get(page, f"cp{page}") if page else None


def named_key(group: uuid.UUID | None, name: int | str) -> Key | None:
    """Return the key of a named property, or None for one that programs keep for themselves."""
    if isinstance(name, str):
        return name if group == PUBLIC_STRINGS else None
    is_outlooks = group and group.time_low >> 8 == 0x620 and name <= 0xFFFF
    return ((group.time_low & 0xFFFF) << 16) + name if group and is_outlooks else None
