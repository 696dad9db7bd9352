import pytest

from semiont_jobs.detection.built_in_rules import built_in_rule
from semiont_jobs.detection.rules import WINDOW, match_pattern, match_terms
from semiont_jobs.errors import DeterministicError


def quotes(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("terms", "text", "found"),
    [
        (
            ["Halden Star", "Halden"],
            "🚢 Halden\r\nStar, HALDEN STAR, Haldens, Halden Stars",
            ["Halden\r\nStar", "HALDEN STAR", "Halden"],
        ),
        (["US", "aspirin"], "Tell us, US: Aspirin.", ["US", "Aspirin"]),
        (["St John's", "Café"], "St John’s Cafe\u0301, a Cafe", ["St John’s", "Cafe\u0301"]),
        (["杭州"], "从杭州出发", ["杭州"]),
        (["resign", "C++", "14"], "re-sign, resign in C++ 3.14 14", ["resign", "C++", "14"]),
        (["***"], "a *** b\ud800", []),
    ],
)
def test_terms_match_whole_words_in_any_form(terms, text, found):
    assert quotes(text, match_terms(text, terms)) == found


@pytest.mark.parametrize("start", [WINDOW - 11, WINDOW - 7, WINDOW - 1, WINDOW])
def test_a_term_is_found_once_where_two_windows_meet(start):
    assert match_terms("." * start + "Halden Star.", ["Halden Star", "Star"]) == [(start, start + 11)]


def test_a_pattern_marks_no_empty_match_and_no_space():
    text = "See 21-cv-0042 and\n22-cv-12345."
    assert quotes(text, match_pattern(text, r"\s*(\d{2}-cv-\d{4,5})?", "Case")) == [
        "21-cv-0042",
        "22-cv-12345",
    ]


def test_a_pattern_that_runs_away_is_stopped_and_named():
    with pytest.raises(DeterministicError, match="pattern of 'Slow' was stopped"):
        match_pattern("a" * 60 + "!", r"(a|aa)+$", "Slow")


@pytest.mark.parametrize(
    ("name", "language", "text", "found"),
    [
        (
            "Email",
            None,
            "<o'neil+x@mail.example.org>, zoë@example.de. Not a@b or @handle",
            ["o'neil+x@mail.example.org", "zoë@example.de"],
        ),
        (
            "URL",
            None,
            "(see https://example.org/a_(b)?c=1), [x](http://example.org/y) www.example.org.",
            ["https://example.org/a_(b)?c=1", "http://example.org/y", "www.example.org"],
        ),
        (
            "iban",
            None,
            "DE89 3704 0044 0532 0130 00 and GB82WEST12345698765432; not DE89 3704 0044 0532 0130 01",
            ["DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432"],
        ),
        (
            "Phone",
            None,
            "+47 22 12 34 56, (202) 555-0143; order 2025550143 of 2024-03-05, 1,275.50",
            ["+47 22 12 34 56", "(202) 555-0143"],
        ),
        (
            "Phone",
            None,
            "Phone: 2125550142. Ring +44 20 7946\n0123 or +1\u202f312\u202f555\u202f0175. "
            "Call 020 7946 0456 7 "
            "days a week. Order 4155550199, and\n020 7946 0001\n020 7946 0002\nbut not\n020\n7946\n0003",
            [
                "2125550142",
                "+44 20 7946\n0123",
                "+1\u202f312\u202f555\u202f0175",
                "020 7946 0456",
                "020 7946 0001",
                "020 7946 0002",
            ],
        ),
        (
            "Email",
            None,
            "\"'a.b@example.org'\" 'o'neil@example.org'",
            ["a.b@example.org", "o'neil@example.org"],
        ),
        ("Phone", "de", "Tel. 030 901820, IBAN DE89 3704 0044 0532 0130 00", ["030 901820"]),
    ],
)
def test_built_in_types_are_checked(name, language, text, found):
    assert quotes(text, built_in_rule(name)(text, language)) == found
