"""Outlook's winmail.dat ([MS-OXTNEF]), as the properties of an item. This runs in the parser's process."""

import logging
import struct
from functools import partial
from typing import Any

from tnefparse import TNEF
from tnefparse.mapi import IMESSAGE_SIG, decode_mapi
from tnefparse.tnef import TNEFObject

from semiont_jobs.readers.containers.mapi import BINARY, NARROW, WIDE, Key, Storage, named_key
from semiont_jobs.readers.declines import over_limit

MAX_ATTRIBUTES = 100_000

_OBJECT, _CONTENT, _CODE_PAGE = 0x000D, 0x3701, 0x3FFD
_AS_PROPERTIES = {
    TNEF.ATTMESSAGECLASS: (0x001A, NARROW),
    TNEF.ATTSUBJECT: (0x0037, NARROW),
    TNEF.ATTBODY: (0x1000, NARROW),
    TNEF.ATTATTACHTITLE: (0x3704, NARROW),
    TNEF.ATTATTACHDATA: (_CONTENT, BINARY),
}

# Its messages quote the file.
logging.getLogger("tnefparse").disabled = True


class _Bounded(bytes):
    """Refuses a slice past its end, where the library would go on for as many values as a count claims."""

    is_overrun = False

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice) and len(self) <= at.start < at.stop:
            self.is_overrun = True
            raise IndexError
        return super().__getitem__(at)

    def ends_at(self, offset: int) -> bool:
        """Return whether reading that stopped here was whole. Missing padding at the end loses no text."""
        return not self.is_overrun and 0 <= offset - len(self) < 4


def tnef_storage(data: bytes) -> Storage:
    """Return the item. The library's `TNEF` class would drop a damaged property in silence."""
    top, rest = Storage(), memoryview(data)[6:]
    for _ in range(MAX_ATTRIBUTES):
        if len(rest) < TNEF.MIN_OBJ_SIZE - 1 or int.from_bytes(rest[5:9], "little") + 11 > len(rest):
            top.is_damaged |= bool(bytes(rest).strip(b"\0\r\n"))
            return top
        attribute = TNEFObject(rest)
        rest, value = rest[attribute.length :], _Bounded(attribute.data)
        if attribute.name == TNEF.ATTATTACHRENDDATA:
            top.attachments.append(Storage())
        owner = top.attachments[-1] if attribute.level == TNEF.LVL_ATTACHMENT and top.attachments else top
        if attribute.name in _AS_PROPERTIES:
            owner.streams.setdefault(_AS_PROPERTIES[attribute.name], [partial(bytes, value)])
        elif attribute.name == TNEF.ATTOEMCODEPAGE:
            top.numbers[_CODE_PAGE] = int.from_bytes(bytes(value)[:4], "little")
        elif attribute.name in (TNEF.ATTMAPIPROPS, TNEF.ATTATTACHMENT):
            top.is_damaged |= not value.ends_at(_fill(owner, value, 0))
        elif attribute.name == TNEF.ATTFROM:
            name, _, address = bytes(value)[8:].partition(b"\0")
            top.streams.setdefault((0x0C1A, NARROW), [partial(bytes, name)])
            top.streams.setdefault((0x0C1F, NARROW), [partial(bytes, address.partition(b":")[2])])
        elif attribute.name == TNEF.ATTRECIPTABLE:
            offset = 4
            while offset + 4 <= len(value) and len(top.recipients) < MAX_ATTRIBUTES:
                top.recipients.append(Storage())
                offset = _fill(top.recipients[-1], value, offset)
            top.is_damaged |= not value.ends_at(offset)
        elif attribute.name not in TNEF.codes:
            top.is_damaged = True
    raise over_limit(f"{MAX_ATTRIBUTES:,} attributes")


def _fill(storage: Storage, data: _Bounded, offset: int) -> int:
    """Add the properties that start at the offset, and return where they end."""
    if len(data) < 4 or struct.unpack_from("<I", data, offset)[0] > len(data) // 8:
        data.is_overrun = True
        return len(data)
    # Latin-1 keeps the bytes, for the reader to decode with the item's code page.
    end, properties = decode_mapi(data, "latin-1", offset)
    streams: dict[tuple[Key, int], list[bytes]] = {}
    for one in properties:
        key = named_key(one.guid, one.guid_name or one.guid_prop or 0) if one.guid else one.name
        kind, raw = one.attr_type, one.raw_data
        if key is None:
            continue
        if isinstance(raw, bytes):
            storage.numbers[key] = int.from_bytes(raw[:8], "little")
        elif kind in (NARROW, WIDE):
            codec = "utf-16-le" if kind == WIDE else "latin-1"
            streams.setdefault((key, kind), []).extend(text.encode(codec) for text in raw)
        elif kind != _OBJECT:
            streams.setdefault((key, kind), []).extend(raw)
        elif key == _CONTENT and raw and raw[0].startswith(IMESSAGE_SIG):
            storage.embedded = partial(tnef_storage, raw[0][len(IMESSAGE_SIG) :])
        elif key == _CONTENT and raw:
            # An embedded document is a compound file, after the id of its interface.
            streams[key, BINARY] = [raw[0][len(IMESSAGE_SIG) :]]
    storage.streams |= {key: [partial(bytes, one) for one in values] for key, values in streams.items()}
    return int(end)
