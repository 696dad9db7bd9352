"""The knowledge-base port, on Semiont. Every write is made as the agent that claimed its job."""

import asyncio
import hashlib
import itertools
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import TypeAdapter

from semiont_jobs.errors import DeclinedError, DeterministicError, InputError, TransientError
from semiont_jobs.jobs import transitions
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.states import Job
from semiont_jobs.knowledge.annotations import agent_of, link_body
from semiont_jobs.knowledge.port import ONLY_CLAIMED, CommitRefusedError, NewResource
from semiont_jobs.model_name import ModelName
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.layout import Layout, Run
from semiont_jobs.semiont.reports import Report, reports
from semiont_jobs.semiont.sessions import RefusedError, Session, Sessions, channels, operations, types
from semiont_jobs.settings import Settings
from semiont_jobs.text_files import check_size
from semiont_jobs.wire import JsonObject

BATCH = 100
ASSIGNMENT_SECONDS = (0.2, 0.8)
"""Semiont records a claim just after it answers it, so a refused commit is tried again after these waits."""
SAME_LINE_POINTS = 2


class Semiont:
    binds_source_annotations = True
    texts_are_immutable = True
    hands_out_jobs = True

    def __init__(
        self, settings: Settings, records: Records, *, queued: threading.Event | None = None
    ) -> None:
        """`queued` is set whenever Semiont says that it has queued a job."""
        self._settings = settings
        self._records = records
        self._reader = settings.model_for("reference-annotation")
        self._reported: deque[str] = deque(maxlen=1000)
        listeners: dict[str, Any] = {channels.JOB_CANCEL_REQUESTED.name: self._cancel}
        if queued:
            listeners[channels.JOB_QUEUED.name] = lambda payload: queued.set()
        self.sessions = Sessions(settings, listeners)

    def ping(self) -> None:
        self.sessions.run(self._reader, lambda session: asyncio.sleep(0))

    def content(self, resource_id: str) -> Document:
        return self.sessions.run(
            self._reader, lambda session: _content(session.transport.content, resource_id)
        )

    def commit(self, resource_id: str, annotations: Sequence[JsonObject], *, job_id: str) -> None:
        async def send(session: Session) -> None:
            # Semiont says itself who asked for an annotation, and refuses one that already does.
            # Its links lead to whole resources: a body has no selector. Its annotations have no confidence.
            left_out = "creator", "wasAttributedTo", "confidence"
            own = [
                {name: value for name, value in one.items() if name not in left_out}
                | {"generator": agent_of(session.did)}
                | ({"body": link_body(one["body"]["source"])} if "selector" in one.get("body", ()) else {})
                for one in annotations
            ]
            for at in range(0, len(own), BATCH):
                batch = {"resourceId": resource_id, "jobId": job_id, "annotations": own[at : at + BATCH]}
                await session.request(operations.MARK_COMMIT, batch, self._settings.commit_timeout)

        model = self._model_of(self._claimed(job_id))
        for wait in (0, *ASSIGNMENT_SECONDS):
            time.sleep(wait)
            try:
                return self.sessions.run(model, send)
            except RefusedError as refusal:
                detail = refusal.detail
        raise CommitRefusedError("Semiont refused the annotations", detail=detail)

    def create_resource(self, new: NewResource) -> str:
        from semiont.transport import PutBinaryRequest

        job = self._claimed(new.job_id)

        async def upload(session: Session) -> str:
            if job.attempts > 1 and (earlier := await _uploaded(session, new)):
                return earlier
            request = PutBinaryRequest(
                name=new.name,
                file=new.data,
                format=new.media_type,
                storage_uri=new.storage_uri,
                job_id=new.job_id,
                source_resource_id=new.source_id,
                source_annotation_id=new.source_annotation_id,
                generation_prompt=new.prompt,
                language=new.language,
                entity_types=new.entity_types,
                generator=TypeAdapter(types.Agent).validate_python(agent_of(session.did)),
            )
            return str((await session.transport.content.put_binary(request)).resource_id)

        return self.sessions.run(self._model_of(job), upload)

    def record_events(self, events: Sequence[JsonObject]) -> None:
        for event in events:
            job = self._records.get(event["jobId"])
            # An event from before the latest claim would be applied to the wrong attempt.
            if (
                job
                and job.from_ks
                and event["id"] not in self._reported
                and event["number"] > job.delivery.sent
            ):
                for report in reports(job, event):
                    self.report(job, report)
                self._reported.append(event["id"])

    def report(self, job: Job, report: Report) -> None:
        channel = getattr(channels, report[0].upper().replace(":", "_").replace("-", "_"))
        self.sessions.run(self._model_of(job), lambda session: session.emit(channel, report[1]))

    def _cancel(self, request: JsonObject) -> None:
        """Cancel a job as Semiont asks. Workers listen too, so this works while no bridge runs."""
        self._records.update(
            str(request.get("jobId")), lambda job, now: transitions.cancel(job, now) if job.from_ks else job
        )

    def _claimed(self, job_id: str) -> Job:
        job = self._records.get(job_id)
        if job is None or not job.from_ks:
            raise InputError(ONLY_CLAIMED)
        return job

    def _model_of(self, job: Job) -> ModelName:
        return self._settings.model_for(job.metadata.type, job.model)


async def _content(content: Any, resource_id: str) -> Document:
    from semiont import media_types, resources

    media_type = resources.primary_media_type((await content.get_resource_graph(resource_id)).resource) or ""
    match media_types.text_source_of(media_type):
        case "decode":
            fetched = await content.get_binary(resource_id)
            check_size(len(fetched.data), resource_id)
            try:
                return Document(
                    resources.decode_representation(fetched.data, fetched.content_type), media_type
                )
            except (ValueError, LookupError) as error:
                raise DeterministicError("the resource's text cannot be decoded", detail=str(error)) from None
        case "pdf-text-layer":
            answer = await content.get_anchored_text(resource_id)
            if answer.kind == "extracted":
                return Document(answer.text, media_type, Layout.of(_runs(answer.items)))
            if answer.kind == "declined":
                raise DeclinedError(answer.declined, "Semiont could not read the PDF")
            if answer.kind == "not-yet":
                raise TransientError("Semiont has not extracted the PDF's text yet")
            raise DeterministicError(f"Semiont has no text for the PDF ({answer.kind})")
    raise DeterministicError(f"a resource of the media type {media_type[:100]!r} has no text")


def _runs(items: Sequence[Any]) -> Iterator[Run]:
    line, first = 0, None
    for item in sorted(items, key=lambda item: item.start):
        if first is None or item.page != first.page or abs(item.y - first.y) > SAME_LINE_POINTS:
            line, first = line + 1, item
        if item.start < item.end:
            yield Run(
                int(item.start), int(item.end), line, int(item.page), item.x, item.y, item.width, item.height
            )


async def _uploaded(session: Session, new: NewResource) -> str | None:
    """Find the resource that an earlier attempt made, if it ended before it could note that."""
    checksum = hashlib.sha256(new.data).hexdigest()
    for offset in itertools.count(0, BATCH):
        listed = await session.request(
            operations.BROWSE_RESOURCES_REQUESTED, {"offset": offset, "limit": BATCH}
        )
        for resource in listed["resources"]:
            forms = resource["representations"]
            for form in forms if isinstance(forms, list) else [forms]:
                is_there = form.get("storageUri") == new.storage_uri
                if is_there and form.get("checksum", checksum).endswith(checksum):
                    return str(resource["@id"])
        if offset + BATCH >= listed["total"]:
            break
    return None
