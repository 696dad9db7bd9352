"""What the makers' references say about their models, by name. It needs no key and no server."""

import re
from dataclasses import dataclass, replace

from semiont_jobs.inference.client import Profile


@dataclass(frozen=True)
class Family:
    thinks: bool = True
    """False only if the model is known not to think."""
    refused: tuple[str, ...] = ()
    """Options that it does not take, by their names in `providers/options.py`."""
    token_ratio: float = 1
    cache_minimum_tokens: int | None = None
    has_breakpoints: bool = False
    """Whether it writes the whole prompt to its cache, at a price, unless it is told where to stop."""
    is_newer: bool = False
    """Whether it is newer than those listed here, in a line whose models take different options."""

    def applied(self, profile: Profile) -> Profile:
        return replace(
            profile,
            refused=profile.refused.union(self.refused),
            token_ratio=self.token_ratio,
            cache_minimum_tokens=self.cache_minimum_tokens,
        )


_LOW_AT_LEAST = ("reasoning:none", "reasoning:minimal")
UNLISTED = Family()
_GPT = Family(cache_minimum_tokens=1024, has_breakpoints=True)
_FAMILIES = {
    r"claude-(haiku-4-5|opus-4-[56])": Family(cache_minimum_tokens=4096),
    r"claude-(3|(opus|sonnet)-4(?!-[78]))": Family(cache_minimum_tokens=1024),
    r"claude-(opus-4|sonnet-5(-v\d|@|$))": Family(True, ("temperature",), 1.3, cache_minimum_tokens=1024),
    r"claude": Family(True, ("temperature",), 1.3, cache_minimum_tokens=512),
    r"^(ft:)?(chat)?gpt-(3\.5|4)": Family(thinks=False),
    r"^gpt-5(-mini|-nano)?(-\d{4}-|$)": Family(refused=("reasoning:none", "temperature")),
    r"\bgpt-(6-astra|6\.1-sol)": replace(_GPT, refused=(*_LOW_AT_LEAST, "temperature")),
    r"\bgpt-(5\.6|6-sol|6-luna|6\.1-terra)": _GPT,
    r"\bgpt-(5\.[7-9]|[6-9])": replace(_GPT, is_newer=True),
    r"^o[134]\b": Family(refused=(*_LOW_AT_LEAST, "temperature")),
    r"gpt-oss": Family(refused=_LOW_AT_LEAST),
    r"gemini-(2\.5-pro|3)": Family(refused=("reasoning:none",)),
}
"""A model is of the first family whose pattern is in its name."""


def family_of(name: str) -> Family:
    return next((family for pattern, family in _FAMILIES.items() if re.search(pattern, name)), UNLISTED)
