"""A name that is listed once stands for each of its occurrences, as whole words and outside longer names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from semiont_jobs.checkpoint import Range
from semiont_jobs.detection.anchoring import anchor, nested, quotes_for
from semiont_jobs.detection.candidates import Quote, QuoteSearch, Span

Spans = list[Span] | None
"""Where one quote stands. None if it is not in the text, and empty if it is there only in longer names."""


def locate(
    text: str, quotes: Mapping[str, Sequence[Quote]], by_name: Sequence[str]
) -> dict[str, list[Spans]]:
    """Each quote's spans. One of a unit `by_name` may have many; any other has one.

    A model that gives a string with its context has told its occurrences apart, and is believed.
    """
    search = QuoteSearch(text)
    located: dict[str, list[Spans]] = {}
    names: list[tuple[str, int, list[Span]]] = []
    stretches, told = defaultdict[str, set[Range]](set), set[Range]()
    for unit, own in quotes.items():
        told_apart = {_name(one.exact) for one in own if one.prefix or one.suffix}
        located[unit] = [[span] if span else None for span in anchor(text, own)]
        for at, (quote, spans) in enumerate(zip(own, located[unit], strict=True)):
            if spans and unit in by_name and _name(quote.exact) not in told_apart:
                names.append((unit, at, spans := search.options(quote).places.spans))
            elif spans:
                told.add(spans[0].range)
            stretches[unit].update(span.range for span in spans or ())
    taken = told | nested(stretch for own in stretches.values() for stretch in own)
    inside_own = {unit: nested(own) for unit, own in stretches.items()}
    times = Counter((unit, _name(quotes[unit][at].exact)) for unit, at, _ in names)
    seen = Counter[tuple[str, str]]()
    for unit, at, spans in names:
        # Types may overlap, so a name that stands only within another type's mentions is meant there.
        free = [one for one in spans if one.range not in taken] or [
            one for one in spans if one.range not in inside_own[unit]
        ]
        # Where a name is listed again, each listing takes an occurrence and the last takes the rest.
        turn = seen[name := (unit, _name(quotes[unit][at].exact))]
        seen[name] += 1
        located[unit][at] = free[turn : turn + 1 if seen[name] < times[name] else None] or free[-1:]
    return located


def listed(text: str, mentions: Mapping[str, Sequence[Range]]) -> dict[str, list[tuple[Range, Quote]]]:
    """The shortest answer that `locate` puts back on these spans, each quote with its first span."""
    by_name = defaultdict[tuple[str, str], list[Range]](list)
    for unit, spans in mentions.items():
        for start, end in sorted(spans):
            by_name[unit, _name(text[start:end])].append((start, end))
    told_apart = set[tuple[str, str]]()
    while True:
        answer: dict[str, list[tuple[Range, Quote]]] = {unit: [] for unit in mentions}
        for name, spans in by_name.items():
            quotes = quotes_for(text, spans) if name in told_apart else [Quote(text[slice(*spans[0])])]
            answer[name[0]] += zip(spans, quotes, strict=False)
            answer[name[0]].sort(key=lambda item: item[0])
        found = locate(text, {unit: [quote for _, quote in own] for unit, own in answer.items()}, [*answer])
        wrong = {
            name
            for unit, own in answer.items()
            for (_, quote), spans in zip(own, found[unit], strict=True)
            if (name := (unit, _name(quote.exact))) not in told_apart
            and [span.range for span in spans or ()] != by_name[name]
        }
        if not wrong:
            return answer
        told_apart |= wrong


def plain_words(text: str, quotes: Iterable[Quote]) -> set[Quote]:
    """The quotes that neither the model nor the text gives a capital, in a text that has capitals."""
    search = QuoteSearch(text)
    return {
        quote
        for quote in (() if text.islower() else quotes)
        if quote.exact.islower()
        and any(text[one.start : one.end].islower() for one in search.options(quote).places.spans)
    }


def _name(quoted: str) -> str:
    return " ".join(quoted.split())
