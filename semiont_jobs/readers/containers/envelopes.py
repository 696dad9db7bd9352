"""Opening what a message's real content is wrapped in: a signature, encryption, or a winmail.dat."""

import re

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.message import MAX_PARTS, Attachment, Message
from semiont_jobs.readers.declines import declined_as_corrupt, encrypted, over_limit
from semiont_jobs.readers.media_types import TNEF

MAX_DEPTH = 8

_CMS = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_PGP = "-----BEGIN PGP MESSAGE-----"
_ARMOURED = re.compile(rf"(?ms)^{_PGP}\s*$.*?(?:^-----END PGP MESSAGE-----|\Z)")
_ENCRYPTED = "it is encrypted. Decrypt it in a mail program, and save it again"


def unwrapped(message: Message, depth: int = 0) -> Message:
    """Return the message with each envelope replaced by the body and the attachments in it."""
    if _PGP in message.body and _ARMOURED.search(message.body):
        message.body = _ARMOURED.sub("", message.body)
        message.warn("content-not-read", f"its body was not read: {_ENCRYPTED}")
    attachments, message.attachments = message.attachments, []
    for one in attachments:
        if isinstance(one.content, Message):
            unwrapped(one.content, depth)
        elif one.media_type == "application/pgp-encrypted" and one.content.startswith(b"Version:"):
            continue
        try:
            inner = _opened(one, message.encoding, depth)
        except DeclinedError as error:
            why = _ENCRYPTED if error.reason == "encrypted" else error
            message.warn("content-not-read", f"{_role(one)} was not read: {why}")
            continue
        if inner is None:
            message.attachments.append(one)
        elif inner.headers.get("Subject", "").strip() not in message.headers.get("Subject", ""):
            # With a subject of its own it is another message, and not this one's body.
            message.attachments.append(Attachment(one.name, unwrapped(inner, depth + 1)))
        else:
            _merge(message, unwrapped(inner, depth + 1))
    if len(message.attachments) > MAX_PARTS:
        del message.attachments[MAX_PARTS:]
        message.warn_of_too_many_parts()
    return message


def _role(envelope: Attachment) -> str:
    if isinstance(envelope.content, bytes) and envelope.content.startswith(TNEF):
        return "its winmail.dat"
    is_body = re.fullmatch(r"(?i)(smime|encrypted|msg|message|attachment-\d+)(\.\w+)?", envelope.name)
    return "its body" if is_body else "an attachment"


def _opened(attachment: Attachment, encoding: str | None, depth: int) -> Message | None:
    """Return what is in the attachment, or None if it is no envelope."""
    data, name = attachment.content, attachment.name.lower()
    if isinstance(data, Message):
        return None
    if data[:100].lstrip().startswith(_PGP.encode()) or name.endswith(".rpmsg"):
        raise encrypted()
    is_mime = attachment.media_type in ("multipart/signed", "multipart/encrypted")
    if not (is_mime or data.startswith(TNEF) or attachment.media_type in _CMS or name.endswith(".p7m")):
        return None
    if depth >= MAX_DEPTH:
        raise over_limit(f"{MAX_DEPTH} envelopes inside each other")
    if data.startswith(TNEF):
        from semiont_jobs.readers.containers.outlook import parse_tnef

        return parse_tnef(data, encoding)
    if not is_mime:
        if not (data := _signed_content(data)):
            return Message()
        if name.endswith(".p7m") and "." in name[:-4]:
            return Message(encoding, attachments=[Attachment(attachment.name[:-4], data)])
    from semiont_jobs.readers.containers.mime import parse_mime

    has_headers = re.match(rb"[!-9;-~]+:", data.lstrip())
    # Content with no type of its own is plain text.
    return parse_mime(b"Received:\n" + data.lstrip() if has_headers else b"Received:\n\n" + data, encoding)


def _signed_content(data: bytes) -> bytes:
    """Return what was signed, which is nothing for bare certificates. The signature is not checked."""
    from asn1crypto import cms, pem

    with declined_as_corrupt():
        envelope = cms.ContentInfo.load(pem.unarmor(data)[2] if data.startswith(b"-----") else data)
        kind = envelope["content_type"].native
        if "enveloped" in kind or "encrypted" in kind:
            raise encrypted()
        if kind != "signed_data":
            raise DeclinedError("corrupt", "it is in a form of S/MIME that is not supported")
        return bytes(envelope["content"]["encap_content_info"]["content"].native or b"")


def _merge(message: Message, inner: Message) -> None:
    # A winmail.dat usually repeats the body that stands beside it.
    outer_words, inner_words = (set(re.findall(r"\w+", one.body)) for one in (message, inner))
    if not inner_words <= outer_words:
        message.body = (
            inner.body if outer_words <= inner_words else f"{message.body.rstrip()}\n\n{inner.body}"
        )
    message.attachments += inner.attachments
    message.warnings += [one for one in inner.warnings if one not in message.warnings]
