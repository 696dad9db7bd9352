"""Calendar files, cards, Outlook's other items, signed and encrypted mail, and winmail.dat."""

import base64
import struct
import uuid
from datetime import UTC, datetime, timedelta

import compressed_rtf
import pytest
from asn1crypto import cms

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.calendars import MAX_LINES, read_calendar
from semiont_jobs.readers.containers.mail import parse_message
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.reading import read_document
from tests.samples.containers import compound_file, eml, zipped

CALENDAR = rb"""BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VTIMEZONE
TZID:W. Europe Standard Time
BEGIN:STANDARD
DTSTART:16010101T030000
END:STANDARD
END:VTIMEZONE
BEGIN:VEVENT
UID:1
DESCRIPTION:Bring the drawings.\nAsk Zo%b
 %b\, of Leith.
X-ALT-DESC;FMTTYPE=text/html:<p>Bring the <b>drawings</b>.</p>
DTSTART;TZID=W. Europe Standard Time:20240712T090000
DTEND:20240712T100000Z
RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,-1FR;COUNT=5
SUMMARY:Hull survey
LOCATION:Dry dock 2\, Bergen
ORGANIZER;CN="Varga, Ines":mailto:ines@example.org
X-MICROSOFT-CDO-BUSYSTATUS:BUSY
BEGIN:VALARM
DESCRIPTION:REMINDER
END:VALARM
END:VEVENT
BEGIN:VEVENT
SUMMARY:Regatta
DTSTART;VALUE=DATE:20240801
DTEND;VALUE=DATE:20240803
END:VEVENT
BEGIN:VTODO
SUMMARY:Pay
DUE;TZID=Ship:20240901T120000
END:VTODO
END:VCALENDAR
""" % (b"\xc3", b"\xab")
EVENTS = """Event: Hull survey
Start: 12 July 2024, 09:00 UTC+02:00
End: 12 July 2024, 10:00 UTC
Repeats: every 2 weeks, on Monday, Friday (last), 5 times
Location: Dry dock 2, Bergen
Organizer: Varga, Ines <ines@example.org>

Bring the drawings.
Ask Zoë, of Leith.

Event: Regatta
Start: 1 August 2024
End: 2 August 2024

Task: Pay
Due: 1 September 2024, 12:00 (Ship)
"""
LEASE = b"Content-Type: text/plain\r\n\r\nAda signs the lease.\r\n"
DETACHED = (
    b"Content-Type: multipart/signed; boundary=s\n\n--s\n%b\n"
    b"--s\nContent-Type: application/pkcs7-signature\n\nAAAA\n--s--\n"
) % LEASE
APPOINTMENT, TASK, ADDRESS = (uuid.UUID(f"0006200{n}-0000-0000-c000-000000000046") for n in (2, 3, 4))


def calendar(data):
    return read_calendar(data, "text/calendar", ReadOptions())


def warned(found):
    return "\n".join(one.message for one in found.warnings if one.code == "content-not-read")


def ticks(moment):
    return (
        (datetime.fromisoformat(moment).replace(tzinfo=UTC) - datetime(1601, 1, 1, tzinfo=UTC))
        // timedelta(microseconds=1)
        * 10
    )


def item(kind, properties, attachment=None):
    """An MSG file. A key is a tag, a set with a number, or the name of a custom field."""
    tree, table, entries, sets, names = {}, bytes(32), b"", b"", b""
    for key, value in {0x1A: kind, **properties}.items():
        tag = key if isinstance(key, int) else 0x8000 + len(entries) // 8
        if isinstance(key, str):
            entries += struct.pack("<IHH", len(names), 5, tag - 0x8000)
            names += struct.pack("<I", 2 * len(key)) + key.encode("utf-16-le")
        elif tag != key:
            entries += struct.pack("<IHH", key[1], 6 + len(sets) // 8, tag - 0x8000)
            sets += key[0].bytes_le
        if isinstance(value, int):
            table += struct.pack("<HHIQ", 0x40, tag, 0, value)
        elif isinstance(value, str):
            tree[f"__substg1.0_{tag:04X}001F"] = value.encode("utf-16-le")
        elif isinstance(value, list):
            tree[f"__substg1.0_{tag:04X}1102"] = bytes(8)
            tree |= {f"__substg1.0_{tag:04X}1102-{n:08X}": one for n, one in enumerate(value)}
        else:
            tree[f"__substg1.0_{tag:04X}0102"] = value
    if attachment:
        tree["__attach_version1.0_#00000000"] = {
            "__substg1.0_370E001E": attachment[0].encode(),
            "__substg1.0_37010102": attachment[1],
        }
    streams = {f"__substg1.0_000{n}0102": one for n, one in enumerate((sets, entries, names), 2)}
    return compound_file(tree | {"__properties_version1.0": table, "__nameid_version1.0": streams})


def signed(content):
    info = {"content_type": "data", "content": content}
    data = {"version": "v1", "digest_algorithms": [], "encap_content_info": info, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


def mime(media_type, data):
    head = f"Subject: Lease\nContent-Type: {media_type}\nContent-Transfer-Encoding: base64\n\n"
    return head.encode() + base64.encodebytes(data)


def winmail(*attributes):
    return b"\x78\x9f\x3e\x22\0\0" + b"".join(
        struct.pack("<BHHI", level, name, 6, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)
        for level, name, data in attributes
    )


def properties(*rows):
    return struct.pack("<I", len(rows)) + b"".join(
        struct.pack("<HH", kind, tag) + name + struct.pack("<II", 1, len(data)) + data + bytes(-len(data) % 4)
        for kind, tag, name, data in rows
    )


def test_a_calendar_is_its_events_and_tasks_however_it_was_saved():
    document = read_document(CALENDAR, "text/calendar")
    assert (document.text, document.warnings, document.date) == (EVENTS, (), "2024-07-12T09:00:00+02:00")
    text = CALENDAR.replace(b"\n ", b"").decode()
    assert calendar(text.encode("utf-32")).text == EVENTS
    for data in (CALENDAR.replace(b"\n", b"\r\n"), text.encode("utf-8-sig"), text.encode("utf-16")):
        assert calendar(data).text == EVENTS
    assert calendar(text.encode("cp1252")).text == EVENTS


def test_an_invitation_and_an_attached_calendar_are_calendars(opened):
    found = opened("a.eml", eml("Come.", {"b": CALENDAR, "c.eml": mime("text/calendar", CALENDAR)}))
    names = [name for name, part in found.parts.items() if part.media_type == "text/calendar"]
    assert names == ["a.eml!/b", "a.eml!/c.eml!/attachment-1.ics"]


def test_cards_of_the_old_and_the_new_kind():
    document = calendar(
        b"BEGIN:VCARD\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Reck;Zo=C3=\n=AB\nTEL;HOME;VOICE:+44 131\n"
        b"PHOTO;BASE64:AAAA\n BBBB\n\nEND:VCARD\nBEGIN:VCARD\nFN:Ines Varga\nN:Varga;Ines;;;\n"
        b"item1.ADR;type=WORK:;;12 Quay Street;Bergen;;;\nBDAY:1980-03-05\nEND:VCARD\n"
    )
    assert document.text == (
        "Name: Zoë Reck\nPhone: +44 131\n\n"
        "Name: Ines Varga\nAddress: 12 Quay Street, Bergen\nBirthday: 1980-03-05\n"
    )
    assert not document.warnings


def test_what_a_calendar_leaves_out_is_named():
    found = calendar(b"BEGIN:VEVENT\nSUMMARY:A\nX-CREW:Ada\nATTACH;ENCODING=BASE64:QQ==\nstray words\n")
    assert found.text == "Event: A\n"
    assert all(one in warned(found) for one in ("cut short", "X-CREW", "attached files", "damaged lines"))


@pytest.mark.parametrize(
    ("kind", "fields", "text"),
    [
        (
            "IPM.Schedule.Meeting.Request",
            {
                0x1000: "Come.",
                (APPOINTMENT, 0x8208): "Dry dock 2",
                (APPOINTMENT, 0x820D): ticks("2024-04-18T23:00"),
                (APPOINTMENT, 0x825E): b"\2\1\0\0\2\0\x17\0" + "W. Europe Standard Time".encode("utf-16-le"),
            },
            "Start: 19 April 2024, 01:00 UTC+02:00\nLocation: Dry dock 2\n\nCome.\n",
        ),
        (
            "IPM.Appointment",
            {(APPOINTMENT, 0x8215): 1, (APPOINTMENT, 0x820D): ticks("2024-04-17T22:00")},
            "Start: 18 April 2024\n",
        ),
        (
            "IPM.Contact",
            {0x3001: "Tomas Reck", 0x3A11: "Reck", 0x3A08: "+44 131", 0x3A27: "Leith"}
            | {(ADDRESS, 0x8083): "t@example.org", (ADDRESS, 0x8082): "SMTP", (ADDRESS, 0x8046): "Leith"},
            "Name: Tomas Reck\nPhone: +44 131\nEmail: t@example.org\nAddress: Leith\n",
        ),
        (
            "IPM.DistList",
            {(ADDRESS, 0x8054): [bytes(23) + b"\x80" + "Ada\0SMTP\0a@example.org\0".encode("utf-16-le")]},
            "Member: Ada <a@example.org>\n",
        ),
        (
            "IPM.Task",
            {(TASK, 0x8104): ticks("4501-01-01"), (TASK, 0x8105): ticks("2024-05-01"), (TASK, 0x811F): "Ada"},
            "Due: 1 May 2024\nOwner: Ada\n",
        ),
        ("IPM.StickyNote", {0x1000: "Call Ada.", "Keywords": "Red"}, "Categories: Red\n\nCall Ada.\n"),
    ],
)
def test_an_outlook_item_gives_its_fields(kind, fields, text):
    message = parse_message(item(kind, fields), None)
    assert (message.text, message.warnings) == (text, [])


def test_an_unknown_class_and_unknown_fields_are_named():
    message = parse_message(item("IPM.Claim", {0x1000: "Hi", "Ship": "Kestrel", 0x3A07: "AB 12"}), None)
    assert message.text == "Hi\n"
    assert all(one in warned(message) for one in ("IPM.Claim", "Ship", "0x3a07"))


def test_a_winmail_gives_an_embedded_document_and_needs_no_last_padding():
    flag = struct.pack("<IHHH", 1, 0x0B, 0x7FFE, 1)
    embedded = properties((0x0D, 0x3701, b"", bytes(16) + b"Deed"))
    message = parse_message(winmail((1, 0x9003, flag), (2, 0x9002, b""), (2, 0x9005, embedded)), None)
    assert ([one.content for one in message.attachments], message.warnings) == ([b"Deed"], [])


def test_signed_mail_is_read():
    for data in (
        mime("application/pkcs7-mime; name=smime.p7m", signed(LEASE)),
        mime("application/x-pkcs7-mime", signed(DETACHED)),
        DETACHED,
        item("IPM.Note.SMIME", {}, ("application/pkcs7-mime", signed(LEASE))),
        item("IPM.Note.SMIME.MultipartSigned", {}, ("multipart/signed", DETACHED)),
    ):
        message = parse_message(data, None)
        assert (message.body.strip(), message.attachments, message.warnings) == (
            "Ada signs the lease.",
            [],
            [],
        )
    message = parse_message(eml("Hi", {"deed.txt.p7m": signed(b"Deed")}), None)
    assert [one[:2] for one in message.attachments] == [("deed.txt", b"Deed")]


def test_encrypted_mail_says_so():
    enveloped = bytes.fromhex("300b06092a864886f70d010703")
    armour = b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\n-----END PGP MESSAGE-----\n"
    for data in (
        mime("application/pkcs7-mime; name=smime.p7m", enveloped),
        item("IPM.Note.SMIME", {}, ("application/pkcs7-mime", enveloped)),
        mime("text/plain", armour),
        b"Content-Type: multipart/encrypted; boundary=s\n\n--s\nContent-Type: application/pgp-encrypted\n\n"
        b"Version: 1\n--s\nContent-Type: application/octet-stream\n\n%b--s--\n" % armour,
    ):
        message = parse_message(data, None)
        assert (message.body.strip(), message.attachments) == ("", [])
        assert "its body was not read: it is encrypted" in warned(message)


def test_a_winmail_gives_its_body_fields_and_attachments(opened):
    place = APPOINTMENT.bytes_le + struct.pack("<II", 0, 0x8208)
    body = compressed_rtf.compress(rb"{\rtf1\ansi The list is attached.}")
    forwarded = uuid.UUID("00020307-0000-0000-c000-000000000046").bytes_le + winmail((1, 0x800C, b"Inner."))
    data = winmail(
        (1, 0x9007, struct.pack("<II", 1251, 0)),
        (1, 0x9003, properties((0x102, 0x1009, b"", body), (0x1E, 0x8000, place, "Омск".encode("cp1251")))),
        (2, 0x9002, bytes(14)),
        (2, 0x8010, b"CREWLI~1.ZIP\0"),
        (2, 0x800F, zipped({"a.txt": b"Ada"})),
        (2, 0x9005, properties((0x1F, 0x3707, b"", "crew list.zip\0".encode("utf-16-le")))),
        (2, 0x9002, bytes(14)),
        (2, 0x9005, properties((0x1E, 0x3001, b"", b"Fwd"), (0x0D, 0x3701, b"", forwarded))),
    )
    for name, content in {
        "a.eml": eml("The list is attached.", {"winmail.dat": data}),
        "a.dat": data,
    }.items():
        found = opened(name, content)
        assert found.texts[name].endswith("Location: Омск\n\nThe list is attached.\n")
        assert found.texts[name].count("The list") == 1
        assert found.texts[f"{name}!/crew list.zip!/a.txt"] == "Ada"
        assert found.texts[f"{name}!/Fwd"] == "Inner.\n"
        assert not found.warnings(name)


@pytest.mark.timeout(60)
def test_bombs_and_damage_end_in_a_warning_or_a_decline():
    """These run in the parser's process, under its caps on memory and time."""
    for data, reason in {
        b"BEGIN:VEVENT\n" * 100: "too-large",
        b"BEGIN:VEVENT\n" + b"A:\n" * (MAX_LINES + 1): "too-large",
        b"No calendar": "corrupt",
    }.items():
        with pytest.raises(DeclinedError) as decline:
            read_document(data, "text/calendar")
        assert decline.value.reason == reason
    nested = LEASE
    for _ in range(10):
        nested = mime("application/pkcs7-mime", signed(nested))
    for data, words in {
        nested: "limit of 8 envelopes",
        mime("application/pkcs7-mime", signed(LEASE)[:40]): "damaged",
        mime("application/ms-tnef", winmail((1, 0x800C, b"Hello"))[:-4]): "damaged",
        mime("application/ms-tnef", winmail((1, 0x9003, b"\xff" * 12))): "damaged",
        mime("application/ms-tnef", winmail((1, 0x9003, b"\1\0\0\0\3\x10\1\0\xff\xff\xff\xff"))): "damaged",
        mime("application/ms-tnef", winmail(*[(2, 0x9002, b"")] * 100_001)): "limit of 100,000",
    }.items():
        assert words in warned(read_document(data, "message/rfc822"))
