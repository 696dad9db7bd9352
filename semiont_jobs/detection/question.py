"""What a job asks about a text, and the requests of one call."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from semiont_jobs.checkpoint import History
from semiont_jobs.detection.answers import Answer, answer_schema, count_schema, read_answer
from semiont_jobs.detection.attributes import Attributes, widened
from semiont_jobs.detection.budget import FIELD_TOKENS, SMALLEST_OUTPUT_TOKENS
from semiont_jobs.detection.density import Quota
from semiont_jobs.detection.fields import Slot, fields_schema, read_fields
from semiont_jobs.detection.guided import AFTER_EXAMPLE, Guide, Turns, count_question, guided_schema
from semiont_jobs.detection.pieces import Piece
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.money.forecast import ANSWER_SHARE
from semiont_jobs.money.tokens import estimate_tokens
from semiont_jobs.wire import JsonObject

COUNT_TOKENS = 256
"""The output limit of a count call. A count takes a few, but a model may put words round it."""
ATTRIBUTES_A_SHARE = 3
"""So many attributes get as much room in an answer as one more unit does."""
ITEM_TOKENS = 16
"""The room for one item in an answer in the guided shape."""
FEWEST_ITEMS = 24
FIELD_HEADROOM = 8
"""An answer about fields has room for so many times the usual."""

Units = tuple[str, ...]


@dataclass(frozen=True)
class Question:
    units: Units
    instructions: Callable[[Units], str]
    """The prompt for a call about some of the units."""
    note_key: str | None = None
    """The name of what the model writes about each quote, if it writes anything."""
    count_instructions: Callable[[Units], str] | None = None
    """The prompt for a count call, where a piece has a right number of answers."""
    quota: Quota | None = None
    keys_sentence: str = ""
    """Names the answer's keys. It only repeats the schema, so it is no part of a kept answer's key."""
    reminder: Callable[[Units], str] = lambda units: ""
    """Points to what the instructions say already, so it is no part of that key either."""
    examples: Callable[[Units], str] = lambda units: ""
    """The worked examples, as they follow the instructions."""
    attributes: Mapping[str, Attributes] = field(default_factory=dict)
    """The attributes of the units that have any."""
    economy: bool = False
    """Whether to ask for all units at once, in larger pieces, and count only a sample of them."""
    guide: Guide | None = None
    """How it is put to the models that take the guided shape. Only a question about names has one,
    and there a string that is listed once stands for each of its occurrences."""
    turns: Turns = ()
    """The example that those models are shown with any other question."""
    after_example: Callable[[Units], str] = lambda units: AFTER_EXAMPLE
    """What follows the text where that example is shown."""
    fields: Mapping[str, Slot] = field(default_factory=dict)
    """If its units are fields, what an answer may hold for each. A quote's note is then its value."""

    def schema(self, units: Units, *, bounded: bool = False) -> JsonObject:
        """The schema of an answer that is not in the guided shape."""
        if self.fields:
            return fields_schema({unit: self.fields[unit] for unit in units}, bounded=bounded)
        return answer_schema(units, self.note_key, self.attributes_of(units), bounded=bounded)

    def read(self, answer: str, units: Units) -> Answer:
        if self.fields:
            return read_fields(answer, units)
        return read_answer(answer, units, self.note_key, self.attributes_of(units))

    def guide_for(self, units: Units, profile: Profile) -> Guide | None:
        """The guide, if the model takes that shape. Attributes have no place in it."""
        return self.guide if profile.answer_shape == "guided" and not self.attributes_of(units) else None

    def turns_for(self, profile: Profile) -> Turns:
        return self.turns if profile.answer_shape == "guided" else ()

    def attributes_of(self, units: Units) -> dict[str, Attributes]:
        return {unit: self.attributes[unit] for unit in units if unit in self.attributes}

    def shares(self, units: Units) -> int:
        """How many times one unit's room an answer about these units needs."""
        attributes = self.attributes_of(units).values()
        return len(units) + sum(math.ceil(len(own) / ATTRIBUTES_A_SHARE) for own in attributes)

    def is_counted(self, profile: Profile) -> bool:
        """Whether count calls check this model's answers."""
        return bool(self.count_instructions) and profile.verify_detection_yield


@dataclass(frozen=True, eq=False)
class Call:
    """A question about some of its units, in one piece of a text."""

    question: Question = field(repr=False)
    text: str = field(repr=False)
    units: Units
    piece: Piece
    output_tokens: int = 0
    """The budget for the answer, which a piece of the full size needs."""
    history: History = field(default_factory=History)
    guide: Guide | None = None
    """The question's guide, if the call asks in the guided shape."""
    turns: Turns = ()

    @property
    def attributes(self) -> dict[str, Attributes]:
        return self.question.attributes_of(self.units)

    @property
    def shown_piece(self) -> Piece:
        """The piece with the wider margins that attributes need."""
        return widened(self.text, self.piece) if self.attributes else self.piece

    @property
    def own_text(self) -> str:
        return self.text[self.piece.start : self.piece.end]

    @property
    def needs_model(self) -> bool:
        """False for a blank piece, and for one whose share of the passages is none."""
        quota = self.question.quota
        return not (self.own_text.isspace() or (quota and quota.most(self.piece) == 0))

    @property
    def count_key(self) -> tuple[Piece, Units]:
        """A key that is the same for the calls that one count checks."""
        return self.piece, self.history.counted or self.units

    @property
    def most_items(self) -> int:
        """The bound on a guided list. It stops a model that repeats itself; a full list splits the piece."""
        piece_tokens = estimate_tokens(self.piece.shown(self.text))
        return max(1, min(max(FEWEST_ITEMS, piece_tokens // 8), self.output_tokens // ITEM_TOKENS))

    def after(self, **changes: object) -> "Call":
        """The call with these changes to its history."""
        return replace(self, history=self.history.model_copy(update=changes))

    def request(self) -> Request:
        question, units, shown = self.question, self.units, self.shown_piece.shown(self.text)
        if guide := self.guide:
            instructions, examples = guide.instructions(units), guide.examples(units, shown)
            schema = guided_schema(guide.types(units), self.most_items)
        else:
            instructions = question.instructions(units) + question.reminder(units) + question.examples(units)
            instructions += question.keys_sentence
            instructions += question.quota.sentence(self.piece) if question.quota else ""
            examples = self.turns
            schema = question.schema(units, bounded=bool(self.turns))
        text = shown + question.after_example(units) if self.turns else shown
        limit, about = self._output_limit(shown), (self.piece.start, self.history.rerolled)
        usual = self._usual_for_fields(shown) if question.fields else None
        return Request(
            instructions, text, limit, schema, 0, about=about, examples=examples, usual_tokens=usual
        )

    def count_request(self) -> Request:
        assert self.question.count_instructions
        (_, units), text = self.count_key, self.shown_piece.shown(self.text)
        if guide := self.guide:
            # A small server remembers one prompt. Another start would have it read the examples every time.
            instructions, examples = guide.instructions(units), guide.examples(units, text)
            text += count_question(units)
        else:
            instructions, examples = self.question.count_instructions(units), ()
        limit = min(self.output_tokens, COUNT_TOKENS + 16 * len(units))
        schema, about = count_schema(units), (self.piece.start, False)
        return Request(instructions, text, limit, schema, temperature=0, about=about, examples=examples)

    def _usual_for_fields(self, shown: str) -> int:
        """A field has about one quote, however long the piece is, unless it lists all its values."""
        lists = sum(self.question.fields[unit].many for unit in self.units)
        return FIELD_TOKENS * len(self.units) + int(lists * ANSWER_SHARE * estimate_tokens(shown))

    def _output_limit(self, shown: str) -> int:
        # Providers count the limit against a rate, so a small piece asks for less: twice its share,
        # which spares a dense one a round. Halves of a piece that was cut off keep its limit.
        needed = 4 * self.question.shares(self.units) * estimate_tokens(shown)
        if self.question.fields:
            needed = FIELD_HEADROOM * self._usual_for_fields(shown)
        needed *= 2**self.history.truncations
        limit = max(needed, SMALLEST_OUTPUT_TOKENS * (2 if self.question.note_key or self.attributes else 1))
        return min(self.output_tokens, limit * (2 if self.history.rerolled else 1))
