"""Reasoning levels, and the tokens that thinking takes at each."""

from dataclasses import replace

from semiont_jobs.inference.client import Profile
from semiont_jobs.settings import LEAST

DEFAULT = "default"
"""The setting with which no level is sent."""
OFF = "none"
LEAST_LEVELS = (OFF, "minimal", "low", "medium")
"""The levels that are tried for the setting `least`, the lowest first."""

ROOM_TOKENS = {LEAST: 2048, OFF: 2048, "minimal": 2048, "low": 2048, "xhigh": 16_384, "max": 16_384}
"""The room to think in at each setting. Even `none` has some, since a server may ignore a level."""
OTHER_ROOM_TOKENS = 8192
USUAL_TOKENS = {
    OFF: 0,
    "between_tools": 0,
    "minimal": 100,
    "low": 400,
    "high": 3000,
    "xhigh": 6000,
    "max": 6000,
}
OTHER_USUAL_TOKENS = 1500


def with_thinking(profile: Profile, reasoning: str) -> Profile:
    """The profile of a model that may think, with this setting.

    The room follows the setting and not the level that is sent, so that nothing which is learned after an
    estimate can raise its worst case.
    """
    return replace(
        profile,
        thinking_tokens=ROOM_TOKENS.get(reasoning, OTHER_ROOM_TOKENS),
        usual_thinking_tokens=USUAL_TOKENS.get(profile.reasoning_level or DEFAULT, OTHER_USUAL_TOKENS),
    )
