"""Filling the results from job events.

Those may come late, twice or out of order, so each says when its job was asked for.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from semiont_jobs.documents import tables
from semiont_jobs.documents.annotations import marks_of
from semiont_jobs.documents.results import FIELDS, GAPS, REFERENCES, Result, State, locked_rows, store_rows
from semiont_jobs.documents.rows import is_id
from semiont_jobs.jobs.states import CHANGES
from semiont_jobs.jobs.types.common import DECLINES, warnings_of
from semiont_jobs.model_name import PROVIDERS
from semiont_jobs.wire import JobWarning, JsonObject

BY_UNIT = (REFERENCES, "tag-annotation", FIELDS)
"""The job types that have a result for each entity type, category or field. The others have one."""
LABELS = {
    "highlight-annotation": "Highlight",
    "comment-annotation": "Comment",
    "assessment-annotation": "Assessment",
    REFERENCES: "",
}
"""The type of a job's one result, if that is not its job type. An earlier release's failure may name none."""


def update_results(connection: sa.Connection, events: Sequence[JsonObject]) -> None:
    """Update the results that these events' jobs were asked for."""
    latest = {one["jobId"]: one for one in events if one["name"] in CHANGES and "jobType" in one}
    for event in latest.values():
        for resource_id in _annotated_by(event):
            if (rows := locked_rows(connection, resource_id)) is None:
                continue
            known = {row.key: row for row in rows if row.job_type == event["jobType"]}
            asked = _asked(resource_id, event)
            if event["jobType"] in BY_UNIT and asked and "" in known:
                unnamed = {"resource_id": resource_id, "job_type": event["jobType"], "key": ""}
                connection.execute(tables.results.delete().filter_by(**unnamed))
            asked = _with_doubts(connection, event, asked, known)
            merged = [_merged(known.get(one.key), one) for one in asked]
            store_rows(connection, [one for one in merged if one != known.get(one.key)])


def _annotated_by(event: JsonObject) -> list[str]:
    """Return the resources on which the job's marks are. A generation links its source and what it made."""
    resource_ids = [event.get("resourceId"), event.get("result", {}).get("resourceId")]
    is_result = (
        "result" in event if event["jobType"] == "generation" else event["jobType"] != "parse-document"
    )
    return [str(one) for one in resource_ids if is_result and is_id(one)]


def _asked(resource_id: str, event: JsonObject) -> list[Result]:
    """Return the rows as they would be if this event were all that is known."""
    job_type, job_id = str(event["jobType"]), event["jobId"]
    at = datetime.fromisoformat(event["askedAt"]) if "askedAt" in event else datetime.now(UTC)
    state, warnings = _outcome(event)
    facts = at, event.get("number", 0), [one.wire() for one in warnings]
    rules, model = event.get("rules", {}), event.get("model")
    finished = (job_id, at) if state in ("complete", "partial") else (None, None)
    types: dict[str, str] = {"": LABELS.get(job_type, job_type)}
    if job_type in BY_UNIT:
        names: Sequence[str] = event["types"] if "types" in event else event.get("completedUnits", ())
        types = {name.casefold(): name for name in names}
    meanings = event.get("definitions", {}) if finished[0] else {}
    return [
        Result(
            resource_id, job_type, key, name, state, job_id, rules.get(name, model), *facts, *finished
        )._replace(definition=meanings.get(key), field=_field(event, name))
        for key, name in types.items()
    ]


def _with_doubts(
    connection: sa.Connection, event: JsonObject, asked: list[Result], known: Mapping[str, Result]
) -> list[Result]:
    """Add how unsure a finder was of the results that it has finished. Its marks are read only once."""
    provider = PROVIDERS.get(event.get("model", "").partition(":")[0].strip().lower())
    if not (asked and (job_id := asked[0].current_job) and provider and provider.finds_spans):
        return asked
    totals = {key: (one.rated, one.doubt) for key, one in known.items() if one.current_job == job_id}
    if any(one.key not in totals for one in asked):
        doubts = defaultdict[str, list[float]](list)
        for _, marked in marks_of(connection, asked[0].resource_id, {job_id: None}):
            if marked.confidence is not None:
                doubts[marked.label.casefold()].append(1 - marked.confidence)
        totals = {one.key: (len(doubts[one.key]), sum(doubts[one.key])) for one in asked}
    return [one._replace(rated=totals[one.key][0], doubt=totals[one.key][1]) for one in asked]


def _field(event: JsonObject, name: str) -> JsonObject | None:
    field: JsonObject | None = event.get("fields", {}).get(name)
    status = event.get("result", {}).get("ifEmpty", {}).get(name) if field else None
    return field | {"ifEmpty": status} if field and status else field


def _outcome(event: JsonObject) -> tuple[State, list[JobWarning]]:
    match event:
        case {"name": "job:complete", "result": {"declined": True, "reason": reason} as result}:
            return "not-read", warnings_of(result) or [JobWarning(code=reason, message=DECLINES[reason])]
        case {"name": "job:complete"}:
            warnings = warnings_of(event.get("result", {}))
            return "partial" if any(one.code in GAPS for one in warnings) else "complete", warnings
        case {"name": "job:fail", "willRetry": False}:
            return "failed", [JobWarning(code="failed", message=event["error"])]
        case {"name": "job:cancel"}:
            return "failed", [JobWarning(code="cancelled", message="its job was cancelled")]
        case {"name": "job:skip"}:
            return "not-read", [JobWarning(code="withheld", message="it was withheld when its job ran")]
    return "pending", []


def _merged(old: Result | None, new: Result) -> Result:
    if old is None:
        return new
    if new.job_id == old.job_id and not new.model:
        new = new._replace(model=old.model)
    is_later = new.asked_at > old.asked_at or (
        (new.asked_at, new.job_id) == (old.asked_at, old.job_id)
        and new.number >= old.number
        and old.state != "dropped"
    )
    is_current = new.current_at is not None and (old.current_at is None or new.current_at >= old.current_at)
    finished, latest = new if is_current else old, new if is_later else old
    return latest._replace(
        current_job=finished.current_job,
        current_at=finished.current_at,
        definition=finished.definition,
        rated=finished.rated,
        doubt=finished.doubt,
        field=(finished if finished.current_job else latest).field,
    )
