"""Leaving login names out of an annotation, since an export may be sent to someone."""

import functools
import getpass
import pwd
from contextlib import suppress

from semiont_jobs.knowledge.annotations import user_id_of
from semiont_jobs.wire import JsonObject


def without_logins(annotation: JsonObject) -> JsonObject:
    """Drop the people who are named by a login. One whom a job or `--by` names otherwise stays."""
    kept = dict(annotation)
    for name in kept.keys() & {"creator", "wasAttributedTo"}:
        agents = kept[name] if (is_list := isinstance(kept[name], list)) else [kept[name]]
        if named := [one for one in agents if not _is_login(one.get("@id", ""))]:
            kept[name] = named if is_list else named[0]
        else:
            del kept[name]
    if "review" in kept:
        kept["review"] = _without_login(kept["review"])
    return kept


def _without_login(review: JsonObject) -> JsonObject:
    kept = {name: value for name, value in review.items() if not (name == "by" and _is_login(value))}
    return kept | ({"disputed": [*map(_without_login, kept["disputed"])]} if "disputed" in kept else {})


@functools.lru_cache(1000)
def _is_login(user: str) -> bool:
    """Return whether it is the id that we make of a login, or a login here, as a reviewer's is by default."""
    with suppress(KeyError, OSError):
        if user == getpass.getuser():
            return True
    with suppress(KeyError, ValueError):
        return bool(pwd.getpwnam(user))
    return user.startswith(user_id_of(""))
