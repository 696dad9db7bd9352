"""From a model's quotes to the marks that a piece owns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from semiont_jobs.checkpoint import Mark, PieceAnswer, Range, Tally, Value
from semiont_jobs.detection.anchoring import anchor
from semiont_jobs.detection.answers import Answer, Item
from semiont_jobs.detection.attributes import Attributes, resolve
from semiont_jobs.detection.names import Spans, locate, plain_words
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call
from semiont_jobs.inference.kept_call import Fate, QuoteFate

LOST: set[Fate] = {"not-in-text", "malformed", "copied-note"}


@dataclass(frozen=True)
class Placed:
    answer: PieceAnswer
    located: dict[str, int]
    """For each unit, the distinct spans in the piece as it was shown."""
    methods: Counter[str]
    """How each quote was anchored, or `dropped`."""
    fates: list[QuoteFate]


def place(answer: Answer, call: Call, model: str) -> Placed:
    """Anchor an answer's quotes, and keep the marks that start in the call's own range."""
    text, question, piece, attributes = call.text, call.question, call.shown_piece, call.attributes
    if question.fields:
        return _place_values(answer, call, model)
    items, refused = _filtered(answer, call, piece.shown(text))
    quotes = {unit: [item.quote for item in own] for unit, own in items.items()}
    by_name = [unit for unit in quotes if question.guide and unit not in attributes]
    marks: list[Mark] = []
    fates = [QuoteFate(unit="", quote="", fate="malformed")] * answer.malformed + refused
    tallies, located, methods = {}, {}, Counter[str]()
    reasons = Counter((one.unit, one.fate) for one in refused)
    for unit, places in locate(piece.shown(text), quotes, by_name).items():
        methods.update("dropped" if spans is None else spans[0].method for spans in places if spans != [])
        said: defaultdict[Range, list[Item]] = defaultdict(list)
        for item, spans in zip(items[unit], places, strict=True):
            for span in _in_document(spans, piece):
                said[span].append(item)
        owned = [span for span in said if piece.start <= span[0] < piece.end]
        chosen = question.quota.trim(owned, piece) if question.quota else owned
        own = [Mark(unit=unit, start=start, end=end, note=said[start, end][0].note) for start, end in chosen]
        if unit in attributes:
            own = [_with_values(mark, said[mark.start, mark.end], text, attributes[unit]) for mark in own]
        marks += sorted(own, key=lambda mark: mark.start) if unit in by_name else own
        fates += _fates(unit, items[unit], places, piece, {*chosen})
        located[unit], errors = len(said), places.count(None)
        tallies[unit] = Tally(
            found=sum(len(said[span]) for span in owned) + errors,
            emitted=len(own),
            errors=errors,
            without_capital=reasons[unit, "no-capital"],
            copied_notes=reasons[unit, "copied-note"],
            attributes_dropped=_dropped(own, unit),
        )
    whole = PieceAnswer(start=piece.start, end=piece.end, model=model, marks=tuple(marks), tallies=tallies)
    is_mostly_lost = 2 * sum(one.fate in LOST for one in fates) > len(fates)
    whole = with_tally(whole, Tally(errors=answer.malformed, mostly_dropped=int(is_mostly_lost)))
    return Placed(whole, located, methods, fates)


def _place_values(answer: Answer, call: Call, model: str) -> Placed:
    """Anchor the quotes of fields, each with the value that was given.

    One in a neighbour's text is kept too: the neighbour's own answer may lack it, and leave the cell empty.
    """
    piece, marks, fates, tallies, methods = call.piece, list[Mark](), [], {}, Counter[str]()
    for unit, items in answer.items.items():
        own: dict[Mark, None] = {}
        spans = anchor(piece.shown(call.text), [item.quote for item in items])
        for item, span in zip(items, spans, strict=True):
            ranges = _in_document([span] if span else None, piece)
            own |= {Mark(unit=unit, start=start, end=end, note=item.note): None for start, end in ranges}
            fate: Fate = "marked" if span else "not-in-text"
            fates.append(QuoteFate(unit=unit, quote=item.quote.exact, fate=fate, spans=tuple(ranges)))
            methods[span.method if span else "dropped"] += 1
        marks += own
        tallies[unit] = Tally(found=len(items), emitted=len(own), errors=spans.count(None))
    whole = PieceAnswer(start=piece.start, end=piece.end, model=model, marks=tuple(marks), tallies=tallies)
    return Placed(whole, {}, methods, fates)


def _filtered(answer: Answer, call: Call, shown: str) -> tuple[dict[str, list[Item]], list[QuoteFate]]:
    """The items less plain words and copied notes, and the fates of these."""
    quotes = {item.quote for items in answer.items.values() for item in items}
    plain = plain_words(shown, quotes) if call.guide and call.guide.has_capitals(call.units) else ()
    # Only from a small model that was shown our example. Another's note may be a short answer.
    unwrapped = " ".join(shown.split()) if call.turns else ""
    kept: dict[str, list[Item]] = {unit: [] for unit in answer.items}
    refused = []
    for unit, items in answer.items.items():
        for item in items:
            if item.quote in plain:
                refused.append(QuoteFate(unit=unit, quote=item.quote.exact, fate="no-capital"))
            elif item.note and " ".join(item.note.split()) in unwrapped:
                refused.append(QuoteFate(unit=unit, quote=item.quote.exact, fate="copied-note"))
            else:
                kept[unit].append(item)
    return kept, refused


def _in_document(spans: Spans, piece: Piece) -> list[Range]:
    return [(piece.shown_start + one.start, piece.shown_start + one.end) for one in spans or ()]


def _fates(
    unit: str, items: Sequence[Item], places: Sequence[Spans], piece: Piece, chosen: set[Range]
) -> list[QuoteFate]:
    fates, unclaimed = [], {*chosen}
    for item, spans in zip(items, places, strict=True):
        ranges = _in_document(spans, piece)
        fate: Fate
        if marked := [one for one in ranges if one in unclaimed]:
            fate, ranges = "marked", marked
            unclaimed.difference_update(marked)
        elif not ranges:
            fate = "not-in-text" if spans is None else "inside-longer-name"
        elif not chosen.isdisjoint(ranges):
            fate = "repeated"
        else:
            fate = "over-density" if piece.start <= ranges[0][0] < piece.end else "in-other-piece"
        fates.append(QuoteFate(unit=unit, quote=item.quote.exact, fate=fate, spans=tuple(ranges)))
    return fates


def _with_values(mark: Mark, items: Sequence[Item], text: str, attributes: Attributes) -> Mark:
    """The mark with its attributes. If a model lists a mention twice, each one's first value stands."""
    values: dict[str, Value] = {}
    dropped = 0
    for name, said in dict.fromkeys(pair for item in items for pair in item.attributes):
        value = resolve(text, (mark.start, mark.end), name, attributes[name], said) if said else None
        dropped += not value or values.setdefault(name, value).value != value.value
    in_order = tuple(values[name] for name in attributes if name in values)
    return mark.model_copy(update={"attributes": in_order or None, "dropped": dropped or None})


def _dropped(marks: Iterable[Mark], unit: str) -> int:
    return sum(mark.dropped or 0 for mark in marks if mark.unit == unit)


def with_tally(answer: PieceAnswer, tally: Tally) -> PieceAnswer:
    """The answer with a tally of the whole piece added to that of its first unit."""
    unit = next(iter(answer.tallies))
    return answer.model_copy(update={"tallies": answer.tallies | {unit: answer.tallies[unit] + tally}})


def with_tally_for_all(answer: PieceAnswer, tally: Tally) -> PieceAnswer:
    """The answer with a tally added to each unit's, since kept answers part the units again."""
    return answer.model_copy(update={"tallies": {unit: one + tally for unit, one in answer.tallies.items()}})


def joined(answer: PieceAnswer, earlier: Iterable[Mark]) -> PieceAnswer:
    """The answer, and what an earlier one found in its range besides."""
    known = {(mark.unit, mark.start, mark.end): mark for mark in answer.marks}
    for mark in earlier:
        if answer.start <= mark.start < answer.end:
            known.setdefault((mark.unit, mark.start, mark.end), mark)
    marks = [*known.values()]
    added = marks[len(answer.marks) :]
    more = Counter(mark.unit for mark in added)
    tallies = {
        unit: tally + Tally(found=more[unit], emitted=more[unit], attributes_dropped=_dropped(added, unit))
        for unit, tally in answer.tallies.items()
    }
    return answer.model_copy(update={"marks": tuple(marks), "tallies": tallies})
