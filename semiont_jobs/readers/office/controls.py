"""What the ActiveX controls of a form show: their captions and values, which are stored as in [MS-OFORMS]."""

import io
import struct

from semiont_jobs.readers.media_types import COMPOUND_FILE
from semiont_jobs.readers.office.package import attribute
from semiont_jobs.readers.office.parts import Parts
from semiont_jobs.readers.office.symbols import BOXES

# For each bit of a control's mask, the bytes of that property. `V` is its value, `C` its caption, and `*` the
# character that hides a password.
_FIELD = "444411110*422222111011VC444222004"
_LAYOUTS = {f"8BD21D{kind}0": _FIELD for kind in range(1, 7)}
_LAYOUTS |= {"D7053240": "444C4012202", "978C9E23": "444C401422222"}
_TICKED = ("8BD21D40", "8BD21D50", "8BD21D60")


def control_text(parts: Parts, name: str) -> str:
    control = parts.xml(name)
    kind = attribute(control, "classid")[1:9].upper()
    shown = {attribute(it, "name"): attribute(it, "value") for it in control}
    try:
        for stored in parts.package.linked(name, "activeXControlBinary"):
            shown |= _properties(_stream(parts.package.unpacked(stored)), _LAYOUTS[kind])
    except (KeyError, IndexError, OSError, ValueError, struct.error):
        parts.draft.leave_out("ActiveX controls")
    value = "" if "PasswordChar" in shown else shown.get("Value", "")
    return f"{BOXES[value == '1'] if kind in _TICKED else value} {shown.get('Caption', '')}".strip()


def _stream(data: bytes) -> bytes:
    import olefile

    if data.startswith(COMPOUND_FILE):
        return bytes(olefile.OleFileIO(io.BytesIO(data)).openstream("contents").read())
    return data[16:]


def _properties(data: bytes, layout: str) -> dict[str, str]:
    at = 12 if layout == _FIELD else 8
    mask, found, lengths = int.from_bytes(data[4:at], "little"), {}, {}
    for code in (code for bit, code in enumerate(layout) if mask >> bit & 1 and code != "0"):
        size = int({"V": "4", "C": "4", "*": "2"}.get(code, code))
        at += -at % size
        if code == "*" and any(data[at : at + size]):
            found["PasswordChar"] = ""
        elif code in "VC":
            lengths["Value" if code == "V" else "Caption"] = struct.unpack_from("<I", data, at)[0]
        at += size
    at += 8 if layout == _FIELD else 0  # its width and height come before the strings
    for name, length in lengths.items():
        at, size = at + -at % 4, length & 0x7FFFFFFF
        found[name] = data[at : at + size].decode("latin-1" if length >> 31 else "utf-16-le", "replace")
        at += size
    return found
