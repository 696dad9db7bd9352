"""The fields of Outlook's appointments, contacts, tasks and other items, as labelled lines."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta

from semiont_jobs.readers.containers.mapi import (
    ADDRESS,
    APPOINTMENT,
    COMMON,
    JOURNAL,
    NARROW,
    TASK,
    WIDE,
    Key,
    Storage,
)
from semiont_jobs.readers.containers.members import harmless
from semiont_jobs.readers.containers.message import Message

CLASS = 0x001A

_KNOWN = re.compile(
    r"(?i)(IPM)?$|REPORT\.|IPM\.(Note|Post|Microsoft (Mail|Schedule)|Schedule|Appointment|OLE\.CLASS|Contact"
    r"|DistList|Task|TaskRequest|StickyNote|Activity|Document|Outlook\.Recall|Recall)(\.|$)"
)
_ALL_DAY, _ZONE, _MEMBERS = APPOINTMENT + 0x8215, APPOINTMENT + 0x825E, ADDRESS + 0x8054
_TIMES = {"Start": (APPOINTMENT + 0x820D, JOURNAL + 0x8706), "End": (APPOINTMENT + 0x820E, JOURNAL + 0x8708)}
_DAYS = {
    "Start": TASK + 0x8104, "Due": TASK + 0x8105, "Completed": TASK + 0x810F,
    "Birthday": 0x3A42, "Anniversary": 0x3A41,
}  # fmt: skip
_TEXTS: dict[str, tuple[Key, ...]] = {
    "Location": (APPOINTMENT + 0x8208,),
    "Repeats": (APPOINTMENT + 0x8232,),
    "Owner": (TASK + 0x811F,),
    "Assigned by": (TASK + 0x8121,),
    "Kind": (JOURNAL + 0x8712,),
    "Companies": (COMMON + 0x8539,),
    "Contacts": (COMMON + 0x853A,),
    "Billing": (COMMON + 0x8535,),
    "Mileage": (COMMON + 0x8534,),
    "Categories": ("Keywords",),
    "Report": (0x1001,),
}
_CONTACT: dict[str, tuple[Key, ...]] = {
    "Name": (0x3001,),
    "Nickname": (0x3A4F,),
    "Job title": (0x3A17,),
    "Profession": (0x3A46,),
    "Company": (0x3A16,),
    "Department": (0x3A18,),
    "Office": (0x3A19,),
    "Phone": (
        0x3A08, 0x3A1B, 0x3A09, 0x3A2F, 0x3A1C, 0x3A1A, 0x3A57, 0x3A1F, 0x3A02, 0x3A1D, 0x3A1E, 0x3A21,
        0x3A2C, 0x3A2D, 0x3A2E, 0x3A4B,
    ),
    "Fax": (0x3A23, 0x3A24, 0x3A25),
    "Email": tuple(ADDRESS + one for one in (0x8083, 0x8084, 0x8093, 0x8094, 0x80A3, 0x80A4)),
    "Chat": (ADDRESS + 0x8062,),
    "Link": (0x3A51, 0x3A50, ADDRESS + 0x802B),
    "Manager": (0x3A4E,),
    "Assistant": (0x3A30,),
    "Partner": (0x3A48,),
    "Children": (0x3A58,),
    "Hobbies": (0x3A43,),
    "Other": tuple(range(ADDRESS + 0x804F, ADDRESS + 0x8053)),
}  # fmt: skip
# Box, street, town, region, postcode and country: for work, home, other and post.
_POSTAL = (
    tuple(ADDRESS + one for one in (0x804A, 0x8045, 0x8046, 0x8047, 0x8048, 0x8049)),
    (0x3A5E, 0x3A5D, 0x3A59, 0x3A5C, 0x3A5B, 0x3A5A),
    (0x3A64, 0x3A63, 0x3A5F, 0x3A62, 0x3A61, 0x3A60),
    (0x3A2B, 0x3A29, 0x3A27, 0x3A28, 0x3A2A, 0x3A26),
)
_NAME_PARTS = (0x3A45, 0x3A06, 0x3A44, 0x3A11, 0x3A05)
# Initials, a language, kinds of address, countries' codes, zones' names, and the like.
_TECHNICAL = {
    *(0x3A00, 0x3A0A, 0x3A0C, 0x3A20),
    *(ADDRESS + one for one in (0x8082, 0x8092, 0x80A2, *range(0x80B0, 0x80E0))),
    *(APPOINTMENT + one for one in (0x8230, 0x8234, 0x8238, 0x823B, 0x823C, 0x8243)),
    *(TASK + one for one in (0x8122, 0x8125, 0x8127)),
    JOURNAL + 0x8700,
}


def add_fields(message: Message, item: Storage, texts: Callable[[Key], list[str]]) -> None:
    """Put the item's fields before its body, and warn of those that hold other text."""
    kind = "".join(texts(CLASS))
    lines = [f"{label}: {value}" for label, value in _fields(item, kind, texts) if value]
    if lines := list(dict.fromkeys(lines)):
        message.body = "\n".join([*lines, "", message.body])
    if not _KNOWN.match(kind):
        message.warn(
            "content-not-read",
            f"its Outlook class {harmless(kind)[:60]} is unknown, so some of its fields may be missing",
        )
    others = [key for key, form in item.streams if form in (NARROW, WIDE) and _is_for_people(key)]
    read = _words(message.text) if others else set()
    if unread := [key for key in others if _words(" ".join(texts(key))) - read]:
        names = [harmless(key)[:40] if isinstance(key, str) else f"{key & 0xFFFF:#06x}" for key in unread]
        message.warn("content-not-read", f"Outlook fields not read: {', '.join(names[:10])}")


def _fields(item: Storage, kind: str, texts: Callable[[Key], list[str]]) -> Iterator[tuple[str, str]]:
    def joined(keys: tuple[Key, ...], separator: str = ", ") -> str:
        lines = (line.strip() for key in keys for text in texts(key) for line in text.splitlines())
        return separator.join(filter(None, lines))

    if kind.lower().startswith(("ipm.contact", "ipm.distlist")):
        if _words(name := joined(_NAME_PARTS, " ")) - _words(joined((0x3001,))):
            yield "Name", name
        for label, keys in _CONTACT.items():
            values = (joined((key,)) for key in keys)
            yield from ((label, one) for one in values if label != "Email" or "@" in one)
        yield from (("Address", joined(keys)) for keys in _POSTAL)
        yield from (("Member", _member(one)) for one in item.values(_MEMBERS))
    for label, moment in _moments(item):
        from semiont_jobs.readers.containers.calendars import shown_time

        yield label, shown_time(moment)
    yield from ((label, joined(keys)) for label, keys in _TEXTS.items())


def _moments(item: Storage) -> Iterator[tuple[str, date]]:
    # A day is kept as its owner's midnight, in UTC.
    half = timedelta(hours=13)
    for label, keys in _TIMES.items():
        if (moment := item.time(*keys)) and item.numbers.get(_ALL_DAY, 0) & 0xFF:
            yield label, (moment + half).date() - timedelta(days=label == "End")
        elif moment:
            from semiont_jobs.readers.containers.calendars import time_zone

            zone = item.binary(_ZONE) or b""
            name = zone[8 : 8 + 2 * int.from_bytes(zone[6:8], "little")].decode("utf-16-le", "replace")
            yield label, moment.astimezone(time_zone(name or "UTC") or moment.tzinfo)
    for label, key in _DAYS.items():
        if moment := item.time(key):
            yield label, (moment + half).date()


def _member(entry: bytes) -> str:
    """Return the name and address in a list's one-off entry ([MS-OXCDATA] 2.2.5.1)."""
    codec = "utf-16-le" if entry[23:24] >= b"\x80" else "cp1252"
    name, _, address, *_ = (entry[24:].decode(codec, "replace") + "\0\0").split("\0")
    return f"{name} <{address}>" if "@" in address and address not in name else name


def _is_for_people(key: Key) -> bool:
    if isinstance(key, str):
        # Outlook allows no underscore in a field's name, and programs name theirs like addresses.
        return not re.search(r"[_:/.]|^(?i:x-|ContentType|DocumentEncoding)", key)
    is_field = 0x3A00 <= key < 0x3A70 or key & ~0xFFFF in (APPOINTMENT, TASK, ADDRESS, JOURNAL)
    return is_field and key not in _TECHNICAL and key not in _CONTACT["Email"]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
