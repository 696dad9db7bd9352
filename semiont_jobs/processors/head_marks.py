"""The mentions in a message's headers, which are parsed and not shown to a model."""

import re
from collections.abc import Iterator

from semiont_jobs.checkpoint import Mark
from semiont_jobs.detection.question import Units
from semiont_jobs.names.correspondents import correspondents
from semiont_jobs.readers.mail_head import HEADERS, Head

# A sender is a person, but need not be a Patient or a Judge.
_PEOPLE = {
    "person|people|per|personne|persona|human|individual|correspondent": HEADERS,
    "sender": ("From",),
    "recipient": ("To", "Cc", "Bcc"),
}


def head_marks(head: Head, entity_types: Units) -> Iterator[Mark]:
    """Yield the people and the addresses, for those of the types that ask for them."""
    for unit in entity_types:
        name = re.sub(r"[\W_]", "", unit.lower())
        spans = [
            one.span
            for names, headers in _PEOPLE.items()
            if re.fullmatch(f"(?:{names})s?(?:names?)?", name)
            for one in correspondents(head)
            if one.header in headers
        ]
        if re.fullmatch("emails?(?:address(?:es)?)?", name):
            spans = [one.address for one in head.parties() if one.address]
        yield from (Mark(unit=unit, start=start, end=end) for start, end in spans)
