"""Planning the calls that cover a text: their groups of units, their pieces, and their shared counts."""

import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from semiont_jobs.checkpoint import History, OpenPiece, Range
from semiont_jobs.detection.attributes import MARGIN
from semiont_jobs.detection.budget import (
    ECONOMY_CEILING,
    SMALLEST_INPUT_TOKENS,
    Budget,
    derive_budget,
    economy_budget,
    fields_budget,
    output_cap,
)
from semiont_jobs.detection.fields import FIELDS_PER_CALL
from semiont_jobs.detection.guided import PIECE_TOKENS, count_question, guided_schema
from semiont_jobs.detection.pieces import Piece, cut, within
from semiont_jobs.detection.question import Call, Question, Units
from semiont_jobs.errors import DeterministicError
from semiont_jobs.inference.client import Profile
from semiont_jobs.money.tokens import FRAMING_TOKENS, estimate_tokens

COUNT_ENTRY_TOKENS = 8
"""What one number takes in a count's answer, with the punctuation round it and its key."""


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
            self._call(text, group, piece, budget, History())
            for units, ranges in shared_gaps(gaps).items()
            for group, budget in self._groups(units)
            for piece in within(text, cuts(budget.input_tokens), ranges, budget.input_tokens)
        ]

    def resume(self, text: str, piece: OpenPiece) -> Call:
        budget = self._budget(piece.units)
        return self._call(text, piece.units, Piece(*piece.bounds), budget, piece.whole_history)

    def _call(self, text: str, units: Units, piece: Piece, budget: Budget, history: History) -> Call:
        guide, turns = self.question.guide_for(units, self.profile), self.question.turns_for(self.profile)
        return Call(self.question, text, units, piece, budget.output_tokens, history, guide, turns)

    def _groups(self, units: Units) -> Iterator[tuple[Units, Budget]]:
        """Groups as large as the setting allows, or smaller where that would leave no room for text."""
        while units:
            most = min(self.profile.max_units or len(units), len(units))
            usual = min(FIELDS_PER_CALL if self.question.fields else self.units_per_call, most)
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
                bare = self._budget(units[:1], with_examples=False)
                if examples and (has_too_many or bare.input_tokens >= SMALLEST_INPUT_TOKENS):
                    raise DeterministicError(
                        f"the worked examples take about {tokens:,} tokens, too many for the model's window "
                        f"of {self.profile.context_tokens:,}: they may take half at most. Give fewer or "
                        "shorter examples, or raise SEMIONT_JOBS_CONTEXT_TOKENS if the model has more room"
                    )
                raise DeterministicError(
                    f"no text fits a call: the window is {self.profile.context_tokens} tokens, and an answer "
                    f"may take {output_cap(self.profile, self.bound_seconds)}. Raise "
                    "SEMIONT_JOBS_CONTEXT_TOKENS, _MAX_OUTPUT_TOKENS, _INFERENCE_TIMEOUT or "
                    "_OUTPUT_TOKENS_PER_SECOND, or shorten the instructions"
                )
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
            turns = "".join(
                shown + said + asked.after_example(units) for shown, said in asked.turns_for(self.profile)
            )
            examples = asked.examples(units) + turns
            schema = asked.schema(units)
        prompt = instructions + (examples if with_examples else "") + json.dumps(schema, ensure_ascii=False)
        # A token for each character of the margins, since few scripts take more.
        prompt_tokens = estimate_tokens(prompt) + FRAMING_TOKENS + 2 * MARGIN * bool(attributes)
        limits, shares = (self.profile, self.bound_seconds, prompt_tokens), asked.shares(units)
        if asked.fields:
            return fields_budget(*limits, len(units))
        if asked.economy and not as_default:
            return economy_budget(*limits, len(units), shares - len(units))
        budget = derive_budget(*limits, shares)
        return replace(budget, input_tokens=min(budget.input_tokens, PIECE_TOKENS)) if guide else budget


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


def share_counts(resumed: Sequence[Call], calls: Sequence[Call], profile: Profile) -> list[Call]:
    """The new calls, each with the units of its count. Those that share one stand together.

    A count in the guided shape follows its own call's prompt, and is not shared.
    A count that an open piece waits for keeps its units, since a batch may hold it already.
    """
    awaited = {
        (one.shown_piece, unit): one.history.counted
        for one in resumed
        if one.history.counted and one.history.counts is None
        for unit in one.history.counted
    }

    def fits(group: Sequence[Call]) -> bool:
        units = tuple(unit for one in group for unit in one.units)
        request = group[0].after(counted=units).count_request()
        answer = estimate_tokens(json.dumps(units, ensure_ascii=False)) + COUNT_ENTRY_TOKENS * len(units)
        prompt = profile.token_ratio * estimate_tokens(request.prompt) + FRAMING_TOKENS
        return (
            not any(one.guide for one in group)
            and len(units) <= (profile.max_units or len(units))
            and answer <= request.max_output_tokens
            and prompt + request.max_output_tokens + profile.thinking_tokens <= profile.context_tokens
        )

    joining: list[Call] = []
    groups: list[list[Call]] = []
    latest: dict[Piece, list[Call]] = {}
    for call in calls:
        shown = call.shown_piece
        if (counted := awaited.get((shown, call.units[0]))) and {*call.units} <= {*counted}:
            joining.append(call.after(counted=counted))
        elif shown in latest and fits([*latest[shown], call]):
            latest[shown].append(call)
        else:
            latest[shown] = [call]
            groups.append(latest[shown])
    return joining + [
        call.after(counted=tuple(unit for one in group for unit in one.units)) if len(group) > 1 else call
        for group in groups
        for call in group
    ]
