"""What the makers' references say about their models, by name. It needs no key and no server."""

import re
from dataclasses import dataclass, replace

from semiont_jobs.inference.client import Profile


@dataclass(frozen=True)
class Family:
    thinks: bool = True
    """False only if it is known not to."""
    refused: tuple[str, ...] = ()
    """Options that it does not take, by their names in `providers/options.py`."""
    token_ratio: float = 1
    cache_minimum_tokens: int | None = None
    caches_text: bool = False

    def applied(self, profile: Profile) -> Profile:
        return replace(
            profile,
            refused=profile.refused.union(self.refused),
            token_ratio=self.token_ratio,
            cache_minimum_tokens=self.cache_minimum_tokens,
            caches_text=self.caches_text,
        )


_LOW_AT_LEAST = ("reasoning:none", "reasoning:minimal")
_FAMILIES = {
    r"claude-(haiku-4-5|opus-4-[56])": Family(cache_minimum_tokens=4096),
    r"claude-(3|(opus|sonnet)-4(?!-[78]))": Family(cache_minimum_tokens=1024),
    r"claude-(opus-4|sonnet-5$)": Family(True, ("temperature",), 1.3, cache_minimum_tokens=1024),
    r"claude": Family(True, ("temperature",), 1.3, cache_minimum_tokens=512),
    r"^(ft:)?(chat)?gpt-(3\.5|4)": Family(thinks=False),
    r"^gpt-5(-mini|-nano)?(-\d{4}-|$)": Family(refused=("reasoning:none", "temperature")),
    r"^gpt-(5\.[6-9]|[6-9])": Family(cache_minimum_tokens=1024, caches_text=True),
    r"^o[134]\b": Family(refused=(*_LOW_AT_LEAST, "temperature")),
    r"gpt-oss": Family(refused=_LOW_AT_LEAST),
    r"gemini-(2\.5-pro|3)": Family(refused=("reasoning:none",)),
}
"""The first that matches."""


def family_of(name: str) -> Family:
    return next((family for pattern, family in _FAMILIES.items() if re.search(pattern, name)), Family())
