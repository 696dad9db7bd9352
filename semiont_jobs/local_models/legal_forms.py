"""A company's legal form, which the model often cuts short or takes for a name of its own."""

import re

_PLAIN = (
    r"(?:Inc|INC|Corp|CORP|Ltd|LTD|Ltda|Co|Cie|Pty|Pte|Pvt|Bhd|Sdn)\b\.?|L\.L\.[CP]\.|L\.P\.|[NB]\.V\.|"
    r"S\.(?:p\.A|r\.l|A\.S|A|L)\.|N\.A\.|K\.K\.|(?:LLC|LLP|PLC|[Pp]lc|GmbH|KGaA|SARL|Oyj|Incorporated)\b"
)
# These also begin names and stand for places, so they count only straight after a name.
_AMBIGUOUS = r"(?:AG|KG|OHG|SE|SA|SAS|NV|BV|AB|AS|ASA|A/S|ApS|Oy|LP|SpA|Limited)\b(?! [A-Z][a-z])"
_SPACE = r"(?:[ \u00a0]|\r?\n)"
_FORMS = re.compile(rf"(?:(?:(?:,| &)?{_SPACE}(?:{_PLAIN})|{_SPACE}{_AMBIGUOUS})(?![\w-])){{1,5}}")
_LONGEST = 60


def end_with_legal_form(text: str, start: int, end: int, limit: int) -> int:
    """Where a company's name ends if its whole legal form is counted, and no later than `limit`."""
    forms = _FORMS.finditer(text, start, end + _LONGEST)
    return max([end, *(form.end() for form in forms if form.start() <= end and form.end() <= limit)])
