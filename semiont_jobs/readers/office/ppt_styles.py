"""Superscripts in a PPT file, from the StyleTextPropAtom of [MS-PPT] that follows a text."""

import struct

from semiont_jobs.readers.markup import is_word_ending

# Each mask stands for two bytes. A colour has four, and so is there twice.
_BEFORE_TABS = (0xF, 0x80, 0x10, 0x40, 0x20, 0x20, 0x800, 0x1000, 0x2000, 0x4000, 0x100, 0x400, 0x8000)
_TABS = 0x100000
_AFTER_TABS = (0x10000, 0xE0000, 0x200000)
_BEFORE_POSITION = (0xFFFF, 0x10000, 0x200000, 0x400000, 0x800000, 0x20000, 0x40000, 0x40000)
_POSITION = 0x80000


def with_superscripts_apart(units: bytes, styles: bytes) -> bytes:
    """The UTF-16 text with spaces around superscripts. Styles that cannot be read leave it as it is."""
    parts, at, done = [], 0, 0
    try:
        while done <= len(units):
            count, mask = struct.unpack_from("<I2xI", styles, at)
            at += 10 + _size(mask, _BEFORE_TABS)
            if mask & _TABS:
                at += 2 + 4 * struct.unpack_from("<H", styles, at)[0]
            at, done = at + _size(mask, _AFTER_TABS), done + 2 * count
        done = 0
        while done < len(units):
            count, mask = struct.unpack_from("<II", styles, at)
            at += 8 + _size(mask, _BEFORE_POSITION)
            run = units[done : done + 2 * count]
            is_raised = mask & _POSITION and struct.unpack_from("<h", styles, at)[0] > 0
            is_apart = is_raised and not is_word_ending(run.decode("utf-16-le", "replace"))
            parts.append(b" \0%b \0" % run if is_apart else run)
            at, done = at + _size(mask, (_POSITION,)), done + 2 * count
    except struct.error:
        return units
    return b"".join(parts)


def _size(mask: int, fields: tuple[int, ...]) -> int:
    return sum(2 for field in fields if mask & field)
