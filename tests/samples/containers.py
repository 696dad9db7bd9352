"""Mail and archives, built for the tests."""

import io
import struct
import tarfile
import warnings
import zipfile
from email.message import EmailMessage


def samples():
    """By file name: its bytes, and the person who is named only in it."""
    return {
        "letter.eml": (eml("The lease was signed by Ingrid Halvorsen.", cte="base64"), "Ingrid Halvorsen"),
        "inbox.mbox": (mbox(eml("Nothing new."), eml("Please call Tomas Lindqvist.")), "Tomas Lindqvist"),
        "outlook.msg": (msg("The audit was led by Miriam Okafor."), "Miriam Okafor"),
        "bundle.zip": (zipped({"notes/a.txt": b"The keys are with Henrik Dahl."}), "Henrik Dahl"),
        "backup.tar.gz": (
            tarred({"notes/b.txt": b"The boat belongs to Clara Whitfield."}),
            "Clara Whitfield",
        ),
    }


def eml(body, attachments=(), *, html=None, subject="Minutes", cte=None):
    message = EmailMessage()
    message["From"], message["To"] = "desk@example.org", "archive@example.org"
    message["Date"], message["Subject"] = "Mon, 02 Mar 2020 10:00:00 +0000", subject
    message.set_content(body, cte=cte)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in dict(attachments).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    for number, part in enumerate(message.walk()):
        if part.is_multipart():
            part.set_boundary(f"boundary-{number}-")
    return message.as_bytes()


def mbox(*messages):
    return b"".join(b"From desk@example.org Mon Mar  2 10:00:00 2020\n" + one + b"\n" for one in messages)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """`members` is a dict, or pairs where names repeat."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, data in members.items() if isinstance(members, dict) else members:
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return stream.getvalue()


def tarred(members, compression="gz"):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    data = stream.getvalue()
    # gzip's header has the time.
    return data[:4] + bytes(4) + data[8:] if compression == "gz" else data


def msg(body, attachments=(), *, streams=()):
    """An attachment that is a string is a forwarded message with that body."""
    return compound_file(_message(body, dict(attachments), 32) | dict(streams))


def _message(body, attachments, header_bytes):
    sent = struct.pack("<HHIQ", 0x40, 0x39, 0, 132276168000000000)
    tree = _texts({0x37: "Minutes", 0xC1A: "Front desk", 0xC1F: "desk@example.org", 0x1000: body})
    tree["__properties_version1.0"] = bytes(header_bytes) + sent
    tree["__recip_version1.0_#00000000"] = _texts({0x3001: "Records", 0x39FE: "archive@example.org"}) | {
        "__properties_version1.0": bytes(8) + struct.pack("<HHIQ", 3, 0xC15, 0, 2)
    }
    for number, (name, data) in enumerate(attachments.items()):
        content = {"__substg1.0_37010102": data}
        if isinstance(data, str):
            content = {"__substg1.0_3701000D": _message(data, {}, 24)}
        tree[f"__attach_version1.0_#{number:08X}"] = _texts({0x3707: name}) | content
    return tree


def _texts(values):
    return {f"__substg1.0_{tag:04X}001F": text.encode("utf-16-le") for tag, text in values.items() if text}


def compound_file(tree):
    """A compound file of under 60 kB, whose streams are all small enough for its mini stream."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, mini, mini_table = [], bytearray(), []

    def add(name, content, kind):
        entry = {"name": name, "kind": kind, "right": free, "child": free, "start": end, "size": 0}
        entries.append(entry)
        index = len(entries) - 1
        if isinstance(content, dict):
            for key in sorted(content, key=lambda key: (len(key), key.upper()), reverse=True):
                child = add(key, content[key], 1 if isinstance(content[key], dict) else 2)
                entries[child]["right"], entry["child"] = entry["child"], child
        elif content:
            assert len(content) < 4096
            entry.update(start=len(mini_table), size=len(content))
            count = -(-len(content) // 64)
            mini_table.extend([*range(len(mini_table) + 1, len(mini_table) + count), end])
            mini.extend(content.ljust(count * 64, b"\0"))
        return index

    add("Root Entry", tree, 5)
    table, sectors = [0xFFFFFFFD], bytearray()

    def store(data, filler=b"\0"):
        start, count = len(table), -(-len(data) // 512)
        table.extend([*range(start + 1, start + count), end])
        sectors.extend(data.ljust(count * 512, filler))
        return start, count

    entries[0].update(start=store(mini)[0], size=len(mini))
    mini_place = store(struct.pack(f"<{len(mini_table)}I", *mini_table), b"\xff")
    directory = b"".join(
        struct.pack("<64sHBB", one["name"].encode("utf-16-le"), 2 * len(one["name"]) + 2, one["kind"], 1)
        + struct.pack("<III36xIQ", free, one["right"], one["child"], one["start"], one["size"])
        for one in entries
    )
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, store(directory)[0], 0, 4096, *mini_place, end, 0, 0
    )
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + sectors
