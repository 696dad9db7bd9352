"""What a job asks about a text, and the calls that it takes."""

import functools
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from semiont_jobs.checkpoint import History, OpenPiece, Range
from semiont_jobs.detection.answers import answer_schema, count_schema
from semiont_jobs.detection.attributes import MARGIN, Attributes, widened
from semiont_jobs.detection.budget import (
    ECONOMY_CEILING,
    SMALLEST_INPUT_TOKENS,
    SMALLEST_OUTPUT_TOKENS,
    Budget,
    derive_budget,
    economy_budget,
    no_room_error,
)
from semiont_jobs.detection.density import Quota
from semiont_jobs.detection.guided import (
    AFTER_EXAMPLE,
    PIECE_TOKENS,
    Guide,
    Turns,
    count_question,
    guided_schema,
    most_items,
)
from semiont_jobs.detection.pieces import Piece, cut, within
from semiont_jobs.errors import DeterministicError
from semiont_jobs.inference.client import Profile, Request
from semiont_jobs.money.tokens import FRAMING_TOKENS, estimate_tokens

COUNT_TOKENS = 256
"""The output limit of a count call. A count takes a few, but a model may put words round it."""
ATTRIBUTES_A_SHARE = 3
"""So many attributes get as much room in an answer as one more unit does."""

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
    """Of the units that have any."""
    economy: bool = False
    """Whether to ask for all units at once, in larger pieces, and count only a sample of them."""
    guide: Guide | None = None
    """A question about names has one, for the models that take the guided shape."""
    turns: Turns = ()
    """The example that those models are shown with any other question."""

    @property
    def is_about_names(self) -> bool:
        """Whether a string that is listed once stands for each of its occurrences."""
        return self.guide is not None

    def guide_for(self, units: Units, profile: Profile) -> Guide | None:
        """Attributes have no place in the guided shape."""
        return self.guide if profile.answer_shape == "guided" and not self.attributes_of(units) else None

    def turns_for(self, profile: Profile) -> Turns:
        return self.turns if profile.answer_shape == "guided" else ()

    def attributes_of(self, units: Units) -> dict[str, Attributes]:
        return {unit: self.attributes[unit] for unit in units if unit in self.attributes}


@dataclass(frozen=True)
class Call:
    units: Units
    piece: Piece
    output_tokens: int
    """The budget's, which a piece of the full size needs."""
    history: History = field(default_factory=History)
    attributes: Mapping[str, Attributes] = field(default_factory=dict, compare=False)
    """Of its units that have any."""
    guide: Guide | None = field(default=None, compare=False)
    """If it asks in the guided shape."""
    turns: Turns = field(default=(), compare=False)

    def as_shown(self, text: str) -> Piece:
        return widened(text, self.piece) if self.attributes else self.piece

    def after(self, **changes: object) -> "Call":
        return replace(self, history=self.history.model_copy(update=changes))

    def needs_model(self, question: Question, text: str) -> bool:
        """Not for a blank piece, nor for one whose share of the passages is none."""
        is_blank = text[self.piece.start : self.piece.end].isspace()
        return not (is_blank or (question.quota and question.quota.most(self.piece) == 0))

    @property
    def count_key(self) -> tuple[Piece, Units]:
        """The same for the calls that one count checks."""
        return self.piece, self.history.counted or self.units

    def request(self, question: Question, text: str) -> Request:
        shown = self.as_shown(text).shown(text)
        # Providers count the limit against a rate, so a small piece asks for less: twice its share,
        # which spares a dense one a round. Halves of a piece that was cut off keep its limit.
        needed = (
            4 * _shares(self.units, self.attributes) * estimate_tokens(shown) * 2**self.history.truncations
        )
        limit = max(needed, SMALLEST_OUTPUT_TOKENS * (2 if question.note_key or self.attributes else 1))
        request = Request(
            instructions=question.instructions(self.units)
            + question.reminder(self.units)
            + question.examples(self.units)
            + question.keys_sentence
            + (question.quota.sentence(self.piece) if question.quota else ""),
            text=shown + AFTER_EXAMPLE if self.turns else shown,
            max_output_tokens=min(self.output_tokens, limit * (2 if self.history.rerolled else 1)),
            schema=answer_schema(self.units, question.note_key, self.attributes, bounded=bool(self.turns)),
            temperature=0,
            about=(self.piece.start, self.history.rerolled),
            examples=self.turns,
        )
        if not self.guide:
            return request
        return replace(
            request,
            instructions=self.guide.instructions(self.units),
            examples=self.guide.examples(self.units, shown),
            schema=guided_schema(self.guide.types(self.units), self.most_items(text)),
        )

    def most_items(self, text: str) -> int:
        """Of an answer in the guided shape."""
        return most_items(estimate_tokens(self.piece.shown(text)), self.output_tokens)

    def count_request(self, question: Question, text: str) -> Request:
        assert question.count_instructions
        _, units = self.count_key
        request = Request(
            question.count_instructions(units),
            self.as_shown(text).shown(text),
            min(self.output_tokens, COUNT_TOKENS + 16 * len(units)),
            count_schema(units),
            temperature=0,
            about=(self.piece.start, False),
        )
        if not self.guide:
            return request
        # A small server remembers one prompt. Another start would have it read the examples for every call.
        return replace(
            request,
            instructions=self.guide.instructions(units),
            examples=self.guide.examples(units, request.text),
            text=request.text + count_question(units),
        )


@dataclass(frozen=True)
class Planner:
    question: Question
    profile: Profile
    bound_seconds: float
    units_per_call: int

    def plan(self, text: str, gaps: Mapping[str, Sequence[Range]]) -> list[Call]:
        """Calls that cover every unit's gaps and nothing else, group by group, so that units finish early."""
        cuts = functools.cache(lambda tokens: [*cut(text, 0, len(text), tokens)])
        return [
            self._call(group, piece, budget, History())
            for units, ranges in shared_gaps(gaps).items()
            for group, budget in self._groups(units)
            for piece in within(text, cuts(budget.input_tokens), ranges, budget.input_tokens)
        ]

    def resume(self, piece: OpenPiece) -> Call:
        return self._call(piece.units, Piece(*piece.bounds), self._budget(piece.units), piece.whole_history)

    def _call(self, units: Units, piece: Piece, budget: Budget, history: History) -> Call:
        attributes, guide = self.question.attributes_of(units), self.question.guide_for(units, self.profile)
        turns = self.question.turns_for(self.profile)
        return Call(units, piece, budget.output_tokens, history, attributes, guide, turns)

    def _groups(self, units: Units) -> Iterator[tuple[Units, Budget]]:
        """Groups as large as the setting allows, or smaller where that would leave no room for text."""
        while units:
            most = min(self.profile.max_units or len(units), len(units))
            usual = min(self.units_per_call, most)
            # Economy adds units to a call only while its pieces stay as large as the default's.
            least = min(ECONOMY_CEILING, self._budget(units[:usual], as_default=True).input_tokens)
            for size in range(most if self.question.economy else usual, 0, -1):
                budget, examples = self._budget(units[:size]), self.question.examples(units[:size])
                # More would leave tiny pieces, each of which pays for all the examples.
                has_too_many = (tokens := estimate_tokens(examples)) > self.profile.context_tokens // 2
                smallest = max(SMALLEST_INPUT_TOKENS, least if size > usual else 0)
                if budget.input_tokens >= smallest and not has_too_many:
                    break
            else:
                if examples and (
                    has_too_many
                    or self._budget(units[:1], with_examples=False).input_tokens >= SMALLEST_INPUT_TOKENS
                ):
                    raise DeterministicError(
                        f"the worked examples take about {tokens:,} tokens, too many for the model's window "
                        f"of {self.profile.context_tokens:,}: they may take half at most. Give fewer or "
                        "shorter examples, or raise SEMIONT_JOBS_CONTEXT_TOKENS if the model has more room"
                    )
                raise no_room_error(self.profile, self.bound_seconds)
            yield units[:size], budget
            units = units[size:]

    def _budget(self, units: Units, *, with_examples: bool = True, as_default: bool = False) -> Budget:
        asked, attributes = self.question, self.question.attributes_of(units)
        if guide := asked.guide_for(units, self.profile):
            instructions = guide.instructions(units) + count_question(units)
            examples = "".join(itertools.chain(*guide.examples(units, "")))
            schema = guided_schema(guide.types(units), 0)
        else:
            instructions = asked.instructions(units)
            turns = "".join(shown + said + AFTER_EXAMPLE for shown, said in asked.turns_for(self.profile))
            examples = asked.examples(units) + turns
            schema = answer_schema(units, asked.note_key, attributes)
        prompt = instructions + (examples if with_examples else "") + json.dumps(schema, ensure_ascii=False)
        # A token for each character of the margins, since few scripts take more.
        prompt_tokens = estimate_tokens(prompt) + FRAMING_TOKENS + 2 * MARGIN * bool(attributes)
        limits, shares = (self.profile, self.bound_seconds, prompt_tokens), _shares(units, attributes)
        if asked.economy and not as_default:
            return economy_budget(*limits, len(units), shares - len(units))
        budget = derive_budget(*limits, shares)
        return replace(budget, input_tokens=min(budget.input_tokens, PIECE_TOKENS)) if guide else budget


def _shares(units: Units, attributes: Mapping[str, Attributes]) -> int:
    return len(units) + sum(math.ceil(len(own) / ATTRIBUTES_A_SHARE) for own in attributes.values())


def shared_gaps(gaps: Mapping[str, Sequence[Range]]) -> dict[Units, list[Range]]:
    """The stretches of text, by the set of units that are unfinished there."""
    toggles: defaultdict[int, set[str]] = defaultdict(set)
    for unit, ranges in gaps.items():
        for edge in itertools.chain.from_iterable(ranges):
            toggles[edge] ^= {unit}
    shared: defaultdict[Units, list[Range]] = defaultdict(list)
    unfinished: set[str] = set()
    for start, end in itertools.pairwise(sorted(toggles)):
        unfinished ^= toggles[start]
        if unfinished:
            shared[tuple(unit for unit in gaps if unit in unfinished)].append((start, end))
    return shared
