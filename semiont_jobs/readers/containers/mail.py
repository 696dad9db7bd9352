"""Reading a message, as a container of attachments or as one document."""

from semiont_jobs.readers.containers.message import Message, attachments_not_read
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.isolation import isolated
from semiont_jobs.readers.media_types import COMPOUND_FILE
from semiont_jobs.readers.options import ReadOptions

SECONDS = 8
BYTES_A_SECOND = 5_000_000


def open_message(data: bytes, encoding: str | None) -> Message:
    seconds = SECONDS + len(data) // BYTES_A_SECOND
    message: Message = isolated(f"{__name__}:parse_message", data, encoding, seconds=seconds)
    return message


def parse_message(data: bytes, encoding: str | None) -> Message:
    """Parse a message by its signature, since some programs save Internet mail as .msg."""
    if data.startswith(COMPOUND_FILE):
        from semiont_jobs.readers.containers.outlook import parse_outlook

        return parse_outlook(data, encoding)
    from semiont_jobs.readers.containers.mime import parse_mime

    return parse_mime(data, encoding)


def read_mail(data: bytes, media_type: str, options: ReadOptions) -> Document:
    message = parse_message(data, options.encoding)
    if names := [one.name for one in message.attachments]:
        message.warnings.append(attachments_not_read(names, ". Library.add_path adds them as documents"))
    return Document(message.text, media_type, warnings=tuple(message.warnings))
