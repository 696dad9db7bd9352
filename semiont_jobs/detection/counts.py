"""What a count says about an answer, and what the counts of a job say about the model."""

from collections.abc import Iterable, Mapping

from semiont_jobs.checkpoint import Tally

SMALLEST_COUNT = 4
"""Below this, a count and an answer can differ by half in good faith."""
SMALLEST_FIND = 3
"""An answer with fewer mentions of each unit cannot show that its count is too low."""
LOW_COUNTS = 3
"""So many low counts, if they outnumber the sound ones, end a job's counting."""


def is_under_report(located: Mapping[str, int], counted: Mapping[str, int]) -> bool:
    """Whether the answer has under half of what was counted, for any unit or for all together."""
    pairs = [
        *((located[unit], count) for unit, count in counted.items()),
        (sum(located.values()), sum(counted.values())),
    ]
    return any(count >= SMALLEST_COUNT and 2 * found < count for found, count in pairs)


def judge_count(located: Mapping[str, int], counted: Mapping[str, int], *, is_guided: bool) -> Tally:
    """Tally a count: low if under half of what was found, sound if it could have been and is not."""
    pairs = [(located[unit], count) for unit, count in counted.items()]
    telling = [(found, count) for found, count in pairs if found >= SMALLEST_FIND]
    # A guided piece is so short that it seldom holds more than two mentions of a unit.
    judged = [max(pairs)] if is_guided and not telling else telling
    is_low = any(2 * count < found for found, count in judged)
    return Tally(counted=1, low_counts=int(is_low), sound_counts=int(bool(telling) and not is_low))


def is_worth_counting(tally: Tally) -> bool:
    return not tally.uncounted and (tally.low_counts < LOW_COUNTS or tally.low_counts <= tally.sound_counts)


def without_evidence(tallies: Iterable[Tally]) -> int:
    """The pieces that had no check because the model cannot count. Units share pieces, so it is the most."""
    unsound = (one for one in tallies if one.uncounted or one.low_counts > one.sound_counts)
    return max((one.counted + one.uncounted for one in unsound), default=0)
