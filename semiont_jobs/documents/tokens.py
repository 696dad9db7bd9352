"""The tokens that open a project over HTTP, and the browsers' sign-ins. Only hashes of secrets are stored."""

import hashlib
import math
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.database import Database
from semiont_jobs.documents.projects import open_project
from semiont_jobs.documents.rows import check_name, check_project_name, matches_id
from semiont_jobs.documents.webhooks import Webhook
from semiont_jobs.errors import InputError, NotFoundError

MAX_USER_CHARACTERS = 80
"""The longest user name. It must fit a job's `userId` once it is percent-encoded."""
LINK_LIFETIME = timedelta(hours=12)
SIGN_IN_LIFETIME = timedelta(days=30)

_MADE, _LINK, _SIGNED_IN = "made", "link", "signed-in"
"""A token's kind: made by a command, a sign-in link's code, or what a browser got for that code."""

_tokens, _sign_ins = tables.tokens.c, tables.sign_ins.c
_FIELDS = _tokens["id", "project", "user_name", "max_cost", "created", "revoked", "first_used"]
_USABLE = sa.select(*_FIELDS).where(_tokens.kind != _LINK)
_BY_DIGEST = _USABLE.where(_tokens.digest == sa.bindparam("digest"), _tokens.revoked.is_(None))
_BY_SIGN_IN = _USABLE.join_from(tables.tokens, tables.sign_ins).where(
    _sign_ins.digest == sa.bindparam("digest"),
    _sign_ins.expires > sa.bindparam("now"),
    _tokens.revoked.is_(None),
)
_UNUSED_LINK = (_tokens.kind == _LINK) & _tokens.revoked.is_(None)


@dataclass(frozen=True)
class Token:
    id: str
    """Names the token in lists, and is no secret."""
    project: str
    user: str
    max_cost: float | None
    created: datetime
    revoked: datetime | None
    first_used: datetime | None = None
    """When the job store began to count against its cap. From then on, no record there is a lost one."""


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        project: str,
        *,
        user: str | None = None,
        max_cost: float | None = None,
        webhook: Webhook | None = None,
    ) -> str:
        """Return the secret, which cannot be had again. Without a user, the token is one of its own."""
        if max_cost is not None and not 0 <= max_cost < math.inf:
            raise InputError("a token's cap must be a number of dollars, 0 or more")
        return self._insert(_MADE, project, user, max_cost, webhook)

    def link_code(self, project: str, user: str) -> str | None:
        """Return a code that `redeem` takes once, or None if anybody has made a token."""
        if self._database.rows(sa.select(_tokens.id).filter_by(kind=_MADE).limit(1)):
            return None
        return self._insert(_LINK, project, user[:MAX_USER_CHARACTERS], None)

    def redeem(self, code: str) -> str | None:
        """Return the secret of a new token, if the code is that of a recent link that nobody has used."""
        secret = _new_secret()
        with self._database.writing() as connection:
            redeemed = connection.execute(
                tables.tokens.update()
                .where(_tokens.digest == _digest(code), _is_open_link())
                .values(kind=_SIGNED_IN, digest=_digest(secret))
            )
            return secret if redeemed.rowcount else None

    def links(self) -> list[Token]:
        """List the links that would still sign somebody in."""
        return [Token(*row) for row in self._database.rows(sa.select(*_FIELDS).where(_is_open_link()))]

    def end_links(self) -> None:
        if self._database.rows(sa.select(_tokens.id).filter_by(kind=_LINK).limit(1)):
            with self._database.writing() as connection:
                connection.execute(tables.tokens.delete().filter_by(kind=_LINK))

    def sign_in(self, secret: str) -> str | None:
        """Return the secret of a new sign-in with this token, or None if it is unknown or revoked."""
        cookie, now = secrets.token_urlsafe(32), datetime.now(UTC)
        with self._database.writing() as connection:
            # Locked, so that no revocation or erasure comes in between.
            found = connection.execute(_BY_DIGEST.with_for_update(read=True), {"digest": _digest(secret)})
            if not (token := found.first()):
                return None
            connection.execute(tables.sign_ins.delete().where(_sign_ins.expires <= now))
            row = {"digest": _digest(cookie), "token_id": token.id, "expires": now + SIGN_IN_LIFETIME}
            connection.execute(tables.sign_ins.insert(), row)
        return cookie

    def signed_in(self, cookie: str) -> Token | None:
        """Return the token of the sign-in with this secret, unless either has ended."""
        rows = self._database.rows(_BY_SIGN_IN, digest=_digest(cookie), now=datetime.now(UTC))
        return Token(*rows[0]) if rows else None

    def sign_out(self, cookie: str) -> None:
        """End a sign-in. A token that a link gave has no other use, and is revoked with it."""
        own = sa.select(_sign_ins.token_id).filter_by(digest=_digest(cookie))
        of_link = tables.tokens.update().where(_tokens.id.in_(own), _tokens.kind == _SIGNED_IN)
        with self._database.writing() as connection:
            connection.execute(of_link.values(revoked=datetime.now(UTC)))
            connection.execute(tables.sign_ins.delete().filter_by(digest=_digest(cookie)))

    def find(self, secret: str) -> Token | None:
        """Return the token with this secret, or None if it is unknown or revoked."""
        rows = self._database.rows(_BY_DIGEST, digest=_digest(secret))
        return Token(*rows[0]) if rows else None

    def all(self) -> list[Token]:
        """List the tokens, oldest first, revoked ones included."""
        return [Token(*row) for row in self._database.rows(_USABLE.order_by(_tokens.created))]

    def note_use(self, token_id: str) -> None:
        first = tables.tokens.update().filter_by(id=token_id, first_used=None)
        with self._database.writing() as connection:
            connection.execute(first.values(first_used=datetime.now(UTC)))

    def revoke(self, id_or_secret: str) -> Token:
        """Revoke a token and all unused links, and delete its webhook and sign-ins. Repeating is harmless."""
        named = matches_id(_tokens.id, id_or_secret) | (_tokens.digest == _digest(id_or_secret))
        with self._database.writing() as connection:
            connection.execute(
                tables.tokens.update()
                .where(named | _UNUSED_LINK, _tokens.revoked.is_(None))
                .values(revoked=datetime.now(UTC))
            )
            if row := connection.execute(sa.select(*_FIELDS).where(named)).first():
                for table in tables.webhooks, tables.sign_ins:
                    connection.execute(table.delete().filter_by(token_id=row.id))
                return Token(*row)
            raise NotFoundError("there is no such token; `semiont-jobs tokens list` shows their ids")

    def _insert(
        self,
        kind: str,
        project: str,
        user: str | None,
        max_cost: float | None,
        webhook: Webhook | None = None,
    ) -> str:
        token_id, secret = f"tok-{secrets.token_hex(6)}", _new_secret()
        user = token_id if user is None else user.strip()
        check_project_name(project)
        check_name("a user's name", user, MAX_USER_CHARACTERS)
        row = {"id": token_id, "digest": _digest(secret), "kind": kind, "project": project, "user_name": user}
        with self._database.writing() as connection:
            open_project(connection, project, may_revive=True)
            connection.execute(
                tables.tokens.insert(), row | {"max_cost": max_cost, "created": datetime.now(UTC)}
            )
            if webhook:
                connection.execute(tables.webhooks.insert(), {"token_id": token_id, **asdict(webhook)})
        return secret


def _is_open_link() -> sa.ColumnElement[bool]:
    return _UNUSED_LINK & (_tokens.created > datetime.now(UTC) - LINK_LIFETIME)


def _new_secret() -> str:
    return f"sjt_{secrets.token_urlsafe(32)}"


def _digest(secret: str) -> str:
    """Hash a secret. It has 256 random bits, so a fast hash with no salt gives nothing away."""
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()
