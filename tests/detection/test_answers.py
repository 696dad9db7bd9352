import pytest

from semiont_jobs.detection.answers import UnreadableAnswerError, read_answer, read_counts


def read(text):
    answer = read_answer(text, ["Person"])
    return [item.quote.exact for item in answer.items["Person"]], answer.malformed


@pytest.mark.parametrize(
    ("text", "quotes", "malformed"),
    [
        ('<think>Is it {"Person": ["No"]}?</think>{"Person": ["Ada"]}', ["Ada"], 0),
        ('A [first] thought.</think>\n{"Person": ["Ada"]}', ["Ada"], 0),
        ('{"Person": ["a </think> b"]}', ["a </think> b"], 0),
        ('```json\n{"Person": ["```Ada```"]}\n```', ["```Ada```"], 0),
        ('{"Person": ["Ada", null, 7, ["to", "Mary", "and"]]}', ["Ada", "Mary"], 2),
        ('{" person ": ["Ada"], "Animal": ["Rex"]}', ["Ada"], 1),
        ('{"Person": ["Ada"], "Person": ["Mary"]}', ["Ada", "Mary"], 0),
        ('{"Person": []}', [], 0),
    ],
)
def test_readable_answers(text, quotes, malformed):
    assert read(text) == (quotes, malformed)


@pytest.mark.parametrize(
    "text",
    [
        '{"Person": ["Ada", "Cha',
        '{"Person": [{"name": "Ada"}, {"name": "Mary"}]}',
        '{"People": ["Ada"]}',
        '{"Person": "Ada"}',
        '{"Person": []} {"Person": ["Ada"]}',
        "<think>Let me see",
        "{}",
        "",
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_an_unreadable_answer_is_never_nothing_found(text):
    with pytest.raises(UnreadableAnswerError):
        read(text)


def test_counts():
    assert read_counts('{"Person": 3, "location": "12"}', ["Person", "Location"]) == {
        "Person": 3,
        "Location": 12,
    }
    with pytest.raises(UnreadableAnswerError):
        read_counts('{"Person": -1}', ["Person"])


@pytest.mark.parametrize(
    "item", ['{"exact": "Ada", "prefix": 12, "suffix": " read"}', '[12, "Ada", " read"]']
)
def test_a_number_in_place_of_context_is_ignored(item):
    answer = read_answer(f'{{"Person": [{item}]}}', ["Person"])
    [found] = answer.items["Person"]
    assert (found.quote.prefix, found.quote.exact, found.quote.suffix) == ("", "Ada", " read")
