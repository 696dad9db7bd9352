"""One count for a piece, over all the groups of units that are asked about it."""

import json
from collections.abc import Sequence

from semiont_jobs.detection.pieces import Piece
from semiont_jobs.detection.question import Call, Question
from semiont_jobs.inference.client import Profile
from semiont_jobs.money.tokens import FRAMING_TOKENS, estimate_tokens

COUNT_ENTRY_TOKENS = 8
"""For one number in an answer, with the punctuation round it and its key."""


def share_counts(
    resumed: Sequence[Call], calls: Sequence[Call], question: Question, text: str, profile: Profile
) -> list[Call]:
    """The new calls, each with the units of its count. Those that share one stand together.

    A count in the guided shape follows its own call's prompt, and is not shared.
    A count that an open piece waits for keeps its units, since a batch may hold it already.
    """
    awaited = {
        (one.as_shown(text), unit): one.history.counted
        for one in resumed
        if one.history.counted and one.history.counts is None
        for unit in one.history.counted
    }

    def fits(group: Sequence[Call]) -> bool:
        units = tuple(unit for one in group for unit in one.units)
        request = group[0].after(counted=units).count_request(question, text)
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
        shown = call.as_shown(text)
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
