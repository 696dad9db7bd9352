"""The cap on all that a token ever spends: on its jobs, their retries and its searches."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol

from semiont_jobs.errors import ForbiddenError
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import check_cap
from semiont_jobs.money.shared_cap import SharedCap
from semiont_jobs.money.tokens import Tokens, estimate_tokens
from semiont_jobs.settings import Settings
from semiont_jobs.wire import JsonObject


class _Token(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def max_cost(self) -> float | None: ...
    @property
    def first_used(self) -> datetime | None: ...


class _Records(Protocol):
    def shared_cap(self, name: str, cap: float) -> SharedCap: ...


class TokenCap:
    """For a token with no cap, it allows everything. The methods raise `LostCapError` if its sum is lost."""

    def __init__(self, token: _Token, records: _Records, settings: Settings) -> None:
        self._token, self._settings = token, settings
        self._shared = None if token.max_cost is None else records.shared_cap(token.id, token.max_cost)

    def check(self) -> None:
        if self._shared:
            self._shared.check(was_used=bool(self._token.first_used))

    def spent(self) -> float | None:
        self.check()
        return self._shared.spent() if self._shared else None

    def begin(self, note_use: Callable[[str], None]) -> None:
        """Get ready to spend. The first time, `note_use` hears the token's id once the cap has a record."""
        self.check()
        if self._shared and not self._token.first_used:
            self._shared.begin()
            note_use(self._token.id)

    def for_job(self, model: ModelName, max_cost: float | None) -> JsonObject:
        """Return the metadata that holds a job under this cap, and under its own if it has one."""
        if (cap := self._token.max_cost) is None:
            return {"max_cost": max_cost}
        check_cap(model, self._settings)
        own = cap if max_cost is None else min(cap, max_cost)
        return {"max_cost": own, "shared_cap": self._token.id, "shared_max_cost": cap}

    def pay_for_query(self, query: str) -> None:
        if self._shared:
            price = check_cap(self._settings.model_for("parse-document"), self._settings)
            if not self._shared.spend(price(Tokens(estimate_tokens(query), 0))):
                raise ForbiddenError("this token has reached its cost cap. An exact search costs nothing")
