import base64

import compressed_rtf
import pytest

from semiont_jobs.errors import DeclinedError, InputError
from semiont_jobs.readers.containers.members import CHUNK_BYTES
from semiont_jobs.readers.reading import read_document, read_file
from tests.samples.containers import eml, mbox, msg, samples, zipped

HEAD = "From: desk@example.org\nTo: archive@example.org\nDate: Mon, 02 Mar 2020 10:00:00 +0000\n"


@pytest.mark.parametrize("name", samples())
@pytest.mark.parametrize("has_suffix", [True, False])
def test_each_sample_gives_its_name_and_the_same_parts_again(opened, name, has_suffix):
    data, person = samples()[name]
    name = name if has_suffix else "1700.M1.host:2,S"
    found = opened(name, data)
    assert person in "".join(found.texts.values())
    assert not found.unread
    assert found.parts == opened(name, data).parts


@pytest.mark.parametrize("save", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")])
def test_a_message_is_its_decoded_headers_and_one_body(opened, save):
    data = eml("Zoë came.", {"ø.txt": b"Ada"}, html="<p>Zoë <b>came</b>.</p>", subject="Møte", cte="base64")
    assert list(opened("a.eml", save(data)).texts.items()) == [
        ("a.eml", f"{HEAD}Subject: Møte\n\nZoë came.\n"),
        ("a.eml!/ø.txt", "Ada"),
    ]


def test_html_is_read_where_the_plain_body_only_points_to_it(opened):
    text = opened("a.eml", eml("See HTML.", html="<p>Ada wrote to us from Turin.</p>")).texts["a.eml"]
    assert text.endswith("Minutes\n\nAda wrote to us from Turin.\n")


@pytest.mark.parametrize(
    ("text", "actual", "label", "given", "is_doubtful"),
    [
        ("Zoë", "utf-8", "iso-8859-1", None, False),
        ("Zoë", "utf-8", "", None, False),
        ("“Zoë”", "cp1252", "iso-8859-1", None, False),
        ("Zoë", "cp1252", "utf-8", None, True),
        ("Zoë", "cp1252", "nonsense", None, True),
        ("Ирина работает в порту", "cp1251", "", None, True),
        ("Москва", "koi8-r", "koi8-r", "cp1251", False),
        ("Москва", "cp1251", "", "cp1251", False),
        ("Москва", "cp1251", "iso-8859-1", "cp1251", False),
        ("東京", "iso2022_jp", "", None, False),
    ],
)
def test_a_wrong_or_missing_charset(opened, text, actual, label, given, is_doubtful):
    data = f"Subject: {text}\nContent-Type: text/plain; charset={label}\n\n{text}".encode(actual)
    found = opened("a.eml", data, encoding=given)
    assert found.texts["a.eml"] == f"Subject: {text}\n\n{text}\n"
    assert ("--encoding" in found.warnings("a.eml").get("encoding-doubtful", "")) == is_doubtful


@pytest.mark.parametrize("transfer", ["8bit", "base64"])
def test_a_forwarded_message_is_a_part_with_parts(opened, transfer):
    inner = eml("Inner.", {"b.zip": zipped({"c.txt": b"Deep"})})
    data = (
        b"Subject: Fwd\nContent-Type: multipart/mixed; boundary=x\n\n--x\n\nOuter.\n--x\n"
        b"Content-Type: message/rfc822\nContent-Transfer-Encoding: %s\n\n%s\n--x--\n"
    ) % (transfer.encode(), base64.encodebytes(inner) if transfer == "base64" else inner)
    assert opened("a.eml", data).texts == {
        "a.eml": "Subject: Fwd\n\nOuter.\n",
        "a.eml!/attachment-1.eml": f"{HEAD}Subject: Minutes\n\nInner.\n",
        "a.eml!/attachment-1.eml!/b.zip!/c.txt": "Deep",
    }


def test_attachments_that_are_not_read_are_warned_of_without_an_address(opened):
    attachments = {"a.wav": b"RIFF", "ada@example.org.zip": b"PK", "b.txt": bytes(99), "c.txt": b"Fine"}
    found = opened("a.eml", eml("Hello", attachments))
    assert list(found.parts) == ["a.eml", "a.eml!/c.txt"]
    assert [one.error for one in found.unread.values()] == [None] * 3
    assert found.warnings("a.eml") == {"attachments-not-read": "attachments not read: a.wav, …, b.txt"}


def test_ten_thousand_parts(opened):
    part = b"--x\nContent-Disposition: attachment; filename=a.txt\n\nAda\n"
    found = opened("a.eml", b"Content-Type: multipart/mixed; boundary=x\n\n--x\n\nBody\n" + part * 10_000)
    assert found.texts["a.eml"] == "Body\n"
    assert len(found.parts) == 999
    assert "limit of 1,000" in found.warnings("a.eml")["attachments-not-read"]


def test_parts_nested_without_end(opened):
    data = b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(5000))
    assert "limit of 30 levels" in opened("a.eml", data).reasons


def test_base64_that_is_cut_short_is_decoded_as_far_as_it_goes(opened):
    found = opened("a.eml", b"Subject: A\nContent-Transfer-Encoding: base64\n\nQWRhIHdyb3RlI")
    assert found.texts["a.eml"] == "Subject: A\n\nAda wrote\n"
    assert "content-not-read" in found.warnings("a.eml")


def test_a_mailbox_splits_only_at_separators_and_survives_a_bad_message(opened):
    first = eml("Hi") + b"\nFrom here on\nNote: this\n>From there\n"
    found = opened("a.mbox", mbox(first, b"Nonsense: 1\n\n", eml("Last")))
    assert found.texts["a.mbox!/message-1"].endswith("From here on\nNote: this\nFrom there\n")
    assert found.texts["a.mbox!/message-3"].endswith("Last\n")
    assert list(found.unread) == ["a.mbox!/message-2"]


@pytest.mark.parametrize("before", [-2, 3, 20, 46])
def test_a_separator_across_two_reads(opened, before):
    first = b"Subject: A\n\n".ljust(CHUNK_BYTES - len(mbox(b"")) - before, b"a")
    assert len(opened("a.mbox", mbox(first, eml("Last"))).parts) == 2


def test_an_outlook_message(opened):
    texts = opened("a.msg", msg("Zoë came.", {"a.txt": b"Ada", "Fwd": "Inner."})).texts
    head = (
        "From: Front desk <desk@example.org>\nCc: Records <archive@example.org>\n"
        "Date: Mon, 02 Mar 2020 10:00:00 +0000\nSubject: Minutes\n\n"
    )
    assert texts == {"a.msg": f"{head}Zoë came.\n", "a.msg!/a.txt": "Ada", "a.msg!/Fwd": f"{head}Inner.\n"}


@pytest.mark.parametrize(
    ("tag", "data"),
    [("1013", "<p>Zoë came.</p>".encode()), ("1009", compressed_rtf.compress(rb"{\rtf1\ansi Zo\'eb came.}"))],
)
def test_an_outlook_body_in_html_or_rtf(opened, tag, data):
    found = opened("a.msg", msg("", streams={f"__substg1.0_{tag}0102": data}))
    assert found.texts["a.msg"].endswith("\n\nZoë came.\n")


@pytest.mark.parametrize(
    ("build", "media_type"), [(eml, "message/rfc822"), (msg, "application/vnd.ms-outlook")]
)
def test_a_message_as_one_document_warns_of_its_attachments(build, media_type):
    data = build("Hello", {"a.txt": b"Ada"})
    document = read_document(data, media_type)
    assert document.text.endswith("Minutes\n\nHello\n")
    assert [one.code for one in document.warnings] == ["attachments-not-read"]
    with pytest.raises(DeclinedError) as decline:
        read_document(msg("Hello")[:700], media_type)
    assert decline.value.reason == "corrupt"


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.mbox"])
def test_a_container_is_not_one_document(name):
    with pytest.raises(InputError, match="add_path"):
        read_file(name)
