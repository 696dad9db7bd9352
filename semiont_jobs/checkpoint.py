"""What a job has done so far, as ranges of text, so that any model and any piece size can resume it."""

import base64
import hashlib
import zlib
from collections.abc import Iterable
from typing import Self

from semiont_jobs.errors import DeterministicError
from semiont_jobs.wire import JobWarning, WireModel

Range = tuple[int, int]

WORDING = 3
"""The prompts' version. 1 asks for every mention, 2 for each name once, and 3 hides a mail's headers."""


class Value(WireModel):
    """The value of one attribute of a mention. A quoted one has its span."""

    name: str
    value: str
    start: int | None = None
    end: int | None = None

    def moved(self, by: int) -> Self:
        if self.start is None or self.end is None:
            return self
        return self.model_copy(update={"start": self.start + by, "end": self.end + by})


class Mark(WireModel):
    """An anchored span: an annotation, less what the job and the document supply."""

    unit: str
    start: int
    end: int
    note: str | None = None
    attributes: tuple[Value, ...] | None = None
    dropped: int | None = None
    """The mark's share of `Tally.attributes_dropped`, for when it joins another answer."""
    confidence: float | None = None


class Tally(WireModel):
    found: int = 0
    """What the model proposed."""
    emitted: int = 0
    """What remained after anchoring and the removal of duplicates."""
    errors: int = 0
    """Proposals that were malformed, or not in the text."""
    under_reported: int = 0
    """Pieces that, even at the floor, had under half of the mentions that the model counted in them."""
    unverified: int = 0
    """Pieces whose count call failed."""
    attributes_dropped: int = 0
    """Values that were neither listed nor in the text near their mention."""
    checked: int = 0
    """Under economy, the pieces that were compared with a count."""
    unchecked: int = 0
    """Under economy, the pieces for which no count was asked."""
    counted: int = 0
    """Pieces that were compared with a count."""
    low_counts: int = 0
    """Counted pieces whose count was far below what the answer found."""
    sound_counts: int = 0
    """Counted pieces whose count could have been far too low, and was not."""
    uncounted: int = 0
    """Pieces for which no count was asked, since the model's counts had kept falling short."""
    without_capital: int = 0
    """Quotes that were not taken for proper names."""
    copied_notes: int = 0
    """Passages whose note only repeated words of the text."""
    mostly_dropped: int = 0
    """Pieces whose answer lost most of its quotes."""
    unknown_stops: int = 0
    """Pieces whose answer ended for a reason that we do not know."""
    unsupported: int = 0
    """Quotes for a field that are in the text, and bear out no value."""
    unanswered: int = 0
    """Pieces that were asked for fields, and were refused or kept being cut off."""

    @property
    def is_worth_keeping(self) -> bool:
        """Whether another job may use the answer. Asking again would not help a model that cannot count."""
        is_doubtful = self.unverified or self.under_reported or self.mostly_dropped or self.unknown_stops
        return not (is_doubtful or self.unanswered)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in self})


class PieceAnswer(WireModel):
    """A model's anchored answer about one range, for the units in `tallies`."""

    start: int
    end: int
    model: str
    marks: tuple[Mark, ...]
    tallies: dict[str, Tally]
    located: dict[str, int] | None = None
    """If economy spared it a count: `History.located`, by which a later job can still check it."""


class History(WireModel):
    """What the calls about a piece, and about the larger pieces that it came from, have given."""

    timeouts: int = 0
    """How many of the splits that led to this piece were for a timeout."""
    truncations: int = 0
    rerolled: bool = False
    found: tuple[Mark, ...] = ()
    """What the under-reporting answers about larger pieces found in this one."""
    answer: PieceAnswer | None = None
    """An answer that waits for its count."""
    located: dict[str, int] = {}
    """For each unit, the distinct spans that the answer has in the piece as it was shown."""
    counts: dict[str, int] | None = None
    """A count that waits for its answer."""
    counted: tuple[str, ...] | None = None
    """The units of its count call, if it shares that with the piece's other groups."""


class OpenPiece(WireModel):
    """A piece on which money has been spent, and that has no checked answer yet."""

    units: tuple[str, ...]
    bounds: tuple[int, int, int, int]
    """The start and end of its own range, and of the text that is shown."""
    model: str
    history: History
    packed: str | None = None
    """The history of a spared piece. A job holds most of those to its end, in every write of its record."""

    def pack(self) -> Self:
        packed = zlib.compress(self.history.model_dump_json(exclude_defaults=True).encode())
        return self.model_copy(update={"history": History(), "packed": base64.b64encode(packed).decode()})

    @property
    def whole_history(self) -> History:
        if self.packed is None:
            return self.history
        return History.model_validate_json(zlib.decompress(base64.b64decode(self.packed)))


class Sample(WireModel):
    """The part of a text that economy checks."""

    model: str
    ranges: tuple[Range, ...]
    has_thin: bool = False
    """Whether the pieces that look thin have been added."""

    def including(self, ranges: Iterable[Range]) -> Self:
        return self.model_copy(update={"ranges": merged([*self.ranges, *ranges])})

    def touches(self, start: int, end: int) -> bool:
        return any(low < end and start < high for low, high in self.ranges)


class WorstCase(WireModel):
    """What is left of the worst case that the job's estimate gave."""

    model: str
    left: float


class Draft(WireModel):
    """A generated text that is paid for."""

    text: str
    model: str
    truncated: bool
    source_truncated: bool
    citable: tuple[str, ...]
    """The ids that the model was shown."""
    resource_id: str | None = None
    """The id of its resource, once that has been made."""


class Awaited(WireModel):
    """The round of calls that the job waits for, in a batch."""

    round: str
    reserved: float
    """The most that its calls can cost."""


class Checkpoint(WireModel):
    text_length: int = 0
    text_hash: str | None = None
    wording: int | None = None
    """The `WORDING` of the release that began the job. A begun job that has none has version 1."""
    finished: dict[str, tuple[Range, ...]] = {}
    """For each unit, the sorted, merged ranges whose annotations the knowledge base has acknowledged."""
    saved: tuple[PieceAnswer, ...] = ()
    """Answers that are paid for but not yet acknowledged."""
    open: tuple[OpenPiece, ...] = ()
    sample: Sample | None = None
    worst_case: WorstCase | None = None
    tallies: dict[str, Tally] = {}
    pieces_done: int = 0
    draft: Draft | None = None
    awaited: Awaited | None = None
    warnings: tuple[JobWarning, ...] = ()

    @property
    def completed_units(self) -> tuple[str, ...]:
        return tuple(unit for unit in self.finished if self.text_length and not self.gaps(unit))

    @property
    def pieces_answered(self) -> int:
        """The pieces that are done, and those that economy holds."""
        return self.pieces_done + sum(one.packed is not None for one in self.open)

    @property
    def total(self) -> Tally:
        return sum(self.tallies.values(), Tally())

    @property
    def first_wording(self) -> int:
        return self.wording or (1 if self.text_hash else WORDING)

    def gaps(self, unit: str) -> list[Range]:
        return without([(0, self.text_length)], self.finished.get(unit, ()))

    def begin(self, text: str, completed_units: Iterable[str]) -> Self:
        """Tie the checkpoint to its text, and take in the units that the submitter says are complete."""
        text_hash = hash_of(text)
        if self.text_hash not in (None, text_hash):
            raise DeterministicError(
                "the resource's text has changed since the job began, so its offsets no longer hold. "
                "Submit it again, with no metadata.id or with metadata.fresh"
            )
        whole = dict.fromkeys(completed_units, ((0, len(text)),))
        begun = {"text_length": len(text), "text_hash": text_hash, "wording": self.first_wording}
        return self.model_copy(update=begun | {"finished": self.finished | whole})

    def warn(self, *warnings: JobWarning) -> Self:
        """The checkpoint with these warnings for the job's result, each once."""
        new = [one for one in dict.fromkeys(warnings) if one not in self.warnings]
        return self.model_copy(update={"warnings": (*self.warnings, *new)}) if new else self

    def replace_open(self, units: tuple[str, ...], start: int, *pieces: OpenPiece) -> Self:
        """The checkpoint with these pieces in place of the open one that starts here, if there is one."""
        others = tuple(one for one in self.open if (one.units, one.bounds[0]) != (units, start))
        return self.model_copy(update={"open": (*others, *pieces)})

    def save(self, answer: PieceAnswer) -> Self:
        return self.model_copy(update={"saved": (*self.saved, answer)})

    def finish(self, answer: PieceAnswer) -> Self:
        """The checkpoint with this saved answer counted as finished."""
        finished, tallies = dict(self.finished), dict(self.tallies)
        for unit, tally in answer.tallies.items():
            finished[unit] = merged([*finished.get(unit, ()), (answer.start, answer.end)])
            tallies[unit] = tallies.get(unit, Tally()) + tally
        return self.model_copy(
            update={
                "finished": finished,
                "tallies": tallies,
                "saved": tuple(other for other in self.saved if other is not answer),
                "pieces_done": self.pieces_done + 1,
            }
        )


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def merged(ranges: Iterable[Range]) -> tuple[Range, ...]:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def without(ranges: Iterable[Range], holes: Iterable[Range]) -> list[Range]:
    left, holes = [], merged(holes)
    for start, end in ranges:
        inside = [(low, high) for low, high in holes if low < end and start < high]
        edges = [start, *(edge for hole in inside for edge in hole), end]
        left += [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]
    return left
