"""Long lists of terms and examples. The store holds each once, and a job's record only its digest."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from semiont_jobs.coordination.store import Editable, Shared, SharedStore
from semiont_jobs.errors import InputError
from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.wire import JsonObject

LONG_CHARACTERS = 2000
"""From this length as JSON a list is long. It decides a job's derived id, so it never changes."""
UNUSED_SECONDS = 3600
"""For so long a list is kept that no job on record names."""
_NAMED = re.compile(rb'"listDigest":"([0-9a-f]{32})"')


class _List(Editable):
    list_digest: str = ""
    used_at: float = 0
    items: list[Any] = []


def without_long_lists(params: JsonObject) -> tuple[JsonObject, dict[str, list[Any]]]:
    """Return the params with a digest in place of each long list, and those lists by digest."""
    lists = {}

    def shortened(items: Any) -> Any:
        if not isinstance(items, list) or len(text := json.dumps(items, sort_keys=True)) < LONG_CHARACTERS:
            return items
        lists[digest := hashlib.sha256(text.encode()).hexdigest()[:32]] = items
        return {"listDigest": digest}

    return _mapped(params, shortened), lists


def store_lists(store: SharedStore, lists: Mapping[str, list[Any]]) -> None:
    for digest, items in lists.items():
        for stored, now in Shared(store, _name(digest), _List).editing():
            if now - stored.used_at < UNUSED_SECONDS / 2:
                break
            stored.list_digest, stored.items, stored.used_at = digest, items, now


def with_long_lists(params: JsonObject, store: SharedStore) -> JsonObject:
    def whole(items: Any) -> Any:
        if not (isinstance(items, dict) and "listDigest" in items):
            return items
        if (stored := store.read_shared(_name(items["listDigest"]))[0]) is None:
            raise InputError(
                "the job's list of terms or examples is not in the store. Submit the job with the list"
            )
        return _List.model_validate_json(stored).items

    return _mapped(params, whole)


def names_a_list(value: object) -> bool:
    """Return whether there is a digest anywhere in these params, however they are spelled."""
    if isinstance(value, dict):
        return bool({"listDigest", "list_digest"} & value.keys()) or names_a_list([*value.values()])
    return isinstance(value, list) and any(map(names_a_list, value))


def expire_lists(store: JobStore, now: float, unused_seconds: float = UNUSED_SECONDS) -> None:
    """Delete the lists that no record names, and that no job was submitted with for so long."""
    idle = {}
    for key, stored in store.stored_shared("list:"):
        with suppress(ValidationError):
            if (one := _List.model_validate_json(stored)).list_digest and now - one.used_at >= unused_seconds:
                idle[one.list_digest] = key, stored
    unnamed = idle.keys() - _named(store) if idle else set()
    for digest in unnamed:
        store.delete_shared(*idle[digest])
    # A job that was submitted meanwhile may have found its list still there.
    for digest in unnamed & _named(store) if unnamed else ():
        store.swap_shared(_name(digest), None, idle[digest][1])


def _named(store: JobStore) -> set[str]:
    return {digest.decode() for job in store.stored_jobs() for digest in _NAMED.findall(job)}


def _mapped(params: JsonObject, change: Callable[[Any], Any]) -> JsonObject:
    """Apply the change to a job's worked examples, and to the terms of each type or field."""
    key = "entityTypes" if "entityTypes" in params else "fields"
    if not isinstance(types := params.get(key), list):
        return params
    types = [
        one | {"terms": change(one["terms"])} if isinstance(one, dict) and "terms" in one else one
        for one in types
    ]
    examples = {"examples": change(params["examples"])} if "examples" in params else {}
    return params | {key: types} | examples


def _name(digest: str) -> str:
    return f"list:{digest}:1"
