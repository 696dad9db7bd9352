"""Turning our job events into Semiont's lifecycle messages, as pure functions."""

from semiont_jobs.checkpoint import Tally
from semiont_jobs.jobs.states import Job
from semiont_jobs.semiont.claims import MOTIVATIONS
from semiont_jobs.wire import JsonObject

CURSOR_SIZE = 1000
"""Semiont's own workers resume with pieces of this many tokens. Ours do not use it."""

Report = tuple[str, JsonObject]
"""A channel and its payload."""


def reports(job: Job, event: JsonObject) -> list[Report]:
    about = _about(job)
    match event["name"]:
        case "job:claim":
            return [("job:start", about), waiting(job)]
        case "job:report-progress":
            return [_progress(job, _running(job, event["progress"]))]
        case "job:checkpoint" if job.metadata.type in MOTIVATIONS:
            return [("job:checkpoint", {"jobId": job.id, **_done(job)})]
        case "job:complete":
            return _completion(job, event["result"])
        case "job:fail":
            stated = {} if event["failureClass"] == "unknown" else {"failureClass": event["failureClass"]}
            failure = {"error": event["error"], "willRetry": event["willRetry"]}
            return [("job:fail", about | _done(job) | stated | failure)]
        case "job:cancel":
            del about["attempt"]
            return [("job:cancel", about | _done(job))]
    return []


def waiting(job: Job) -> Report:
    """Return the heartbeat of a job that no worker has at the moment."""
    checkpoint = job.checkpoint
    done = [end - start for ranges in checkpoint.finished.values() for start, end in ranges]
    whole = checkpoint.text_length * max(1, len(_units(job)))
    return _progress(
        job,
        {"percentage": min(100, 100 * sum(done) // whole) if whole else 0, "message": {"code": "loading"}},
    )


def _about(job: Job) -> JsonObject:
    annotation_id = job.params.get("context", {}).get("focus", {}).get("annotation", {}).get("id")
    return {
        "resourceId": job.params["resourceId"],
        "jobId": job.id,
        "jobType": "mark" if job.metadata.type in MOTIVATIONS else "yield",
        "attempt": job.metadata.retry_count + 1,
        **({"annotationId": annotation_id} if annotation_id else {}),
    }


def _progress(job: Job, progress: JsonObject) -> Report:
    about = _about(job)
    anchor = {"annotationId": about["annotationId"]} if "annotationId" in about else {}
    return "job:report-progress", about | {
        "percentage": progress["percentage"],
        "progress": progress | anchor,
    }


def _units(job: Job) -> list[str]:
    return list(job.params.get("entityTypes") or job.params.get("categories") or ())


def _running(job: Job, ours: JsonObject) -> JsonObject:
    progress: JsonObject = {"percentage": ours["percentage"]}
    if job.metadata.type == "generation":
        return progress | {
            "message": {"code": "creating-resource" if ours["piecesDone"] else "generating-resource"}
        }
    if not (units := _units(job)):
        return progress | {"message": {"code": "analyzing"}}
    left = [unit for unit in units if unit not in job.metadata.completed_units]
    current, total = (left or units[-1:])[0], job.checkpoint.total
    progress |= {"processed": len(units) - len(left), "total": len(units)}
    if job.metadata.type == "tag-annotation":
        return progress | {
            "message": {"code": "analyzing-tags"},
            "current": {"kind": "category", "value": current},
        }
    return progress | {
        "message": {"code": "detecting-entities", "entityType": current},
        "current": {"kind": "entity-type", "value": current},
        "entitiesFound": total.found,
        "entitiesEmitted": total.emitted,
    }


def _done(job: Job) -> JsonObject:
    """Return the completed units and cursors. Pieces end out of order, so a cursor is the done prefix."""
    if job.metadata.type not in MOTIVATIONS:
        return {}
    cursors = {}
    for unit, ranges in job.checkpoint.finished.items():
        if ranges and ranges[0][0] == 0:
            counts = job.checkpoint.tallies.get(unit, Tally()).model_dump(
                include={"found", "emitted", "errors"}
            )
            cursors[unit] = {"next": ranges[0][1], "size": CURSOR_SIZE, **counts}
    return {
        "completedUnits": list(job.metadata.completed_units),
        **({"unitCursors": cursors} if cursors else {}),
    }


def _completion(job: Job, ours: JsonObject) -> list[Report]:
    about, total = _about(job), job.checkpoint.total
    if ours.get("declined"):
        return [("job:complete", about | {"result": {"declined": True, "reason": ours["reason"]}})]
    if job.metadata.type == "generation":
        result = {name: ours[name] for name in ("resourceId", "resourceName", "truncated")}
        message = {"code": "complete-generated", "truncated": ours["truncated"]}
    else:
        optional = {
            "errors": total.errors,
            "underReportedPieces": total.under_reported,
            "byCategory": ours.get("byCategory"),
        }
        result = {"found": total.found, "persisted": total.emitted} | {
            name: value for name, value in optional.items() if value
        }
        message = {
            "code": "complete-created",
            "count": total.emitted,
            "motivation": MOTIVATIONS[job.metadata.type],
        }
    durability = {"durability": "acknowledged"} if total.emitted else {}
    return [
        _progress(job, {"percentage": 100, "message": message}),
        ("job:complete", about | {"result": result} | durability),
    ]
