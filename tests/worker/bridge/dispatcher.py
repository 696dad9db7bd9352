"""What a Semiont 0.7 dispatcher and archivist do with messages, after upstream's protocol documents."""

import hashlib
import uuid

from semiont import channels
from semiont.claims import will_retry_after

CHANNELS = {
    channel.name: channel
    for channel in vars(channels).values()
    if hasattr(channel, "decode") and hasattr(channel, "name")
}
NOW = "2026-01-05T10:00:00Z"


class RefusalError(Exception):
    def __init__(self, message, code=None):
        self.payload = {"message": message, **({"code": code} if code else {})}


class Dispatcher:
    def __init__(self, broadcast):
        self.broadcast = broadcast
        self.jobs, self.resources, self.annotations, self.emitted, self.violations = {}, {}, {}, [], []

    def add(self, data, media_type="text/plain", **more):
        resource_id = uuid.uuid4().hex
        self.resources[resource_id] = {
            "data": data.encode() if isinstance(data, str) else data,
            "mediaType": media_type,
            **more,
        }
        return resource_id

    def descriptor(self, resource_id):
        resource = self.resources[resource_id]
        form = {
            "mediaType": resource["mediaType"],
            "checksum": hashlib.sha256(resource["data"]).hexdigest(),
            "storageUri": resource.get("storageUri", "file://x"),
        }
        return {
            "@context": "https://schema.org/",
            "@id": resource_id,
            "name": "A document",
            "representations": [form],
        }

    def queue(self, resource_id, retries=1, metadata=None, **params):
        job_id, job_type = f"job-{uuid.uuid4().hex}", "mark" if "motivation" in params else "yield"
        known = {
            "id": job_id,
            "type": job_type,
            "userId": "did:web:kb.example:users:1",
            "created": NOW,
            "retryCount": 0,
            "maxRetries": retries,
        }
        self.jobs[job_id] = job = {
            "status": "pending",
            "metadata": known | (metadata or {}),
            "params": {"resourceId": resource_id, **params},
            "claims": 0,
        }
        self.broadcast("job:queued", {"jobId": job_id, "jobType": job_type, "resourceId": resource_id})
        return job

    def said(self, job, channel=None):
        return [
            (name, payload)
            for name, payload in self.emitted
            if payload.get("jobId") == job["metadata"]["id"] and channel in (None, name)
        ]

    def handle(self, channel, payload, did):
        """The reply, if the channel has one. A payload with a field that the SDK does not know is refused."""
        if CHANNELS[channel].encode(CHANNELS[channel].decode(payload)) != payload:
            raise ValueError(f"{channel} does not survive the SDK's model")
        self.emitted.append((channel, payload))
        if channel == "job:claim":
            return "job:claimed", self._claim(payload["accepts"], did)
        if channel == "mark:commit":
            return "mark:commit-ok", self._commit(payload, did)
        if channel == "browse:resources-requested":
            listed = [*map(self.descriptor, self.resources)][payload["offset"] :][: payload["limit"]]
            return "browse:resources-result", {"resources": listed, "total": len(self.resources), **payload}
        if (job := self.jobs[payload["jobId"]])["status"] == "running":
            self._follow(job, channel, payload)
        return None

    def check_holder(self, job_id, resource_id, did):
        job = self.jobs.get(job_id, {})
        if job.get("holder") != did or job["params"]["resourceId"] != resource_id:
            raise RefusalError("this resource's log has no assignment of that job to this agent")

    def _claim(self, accepts, did):
        for job in self.jobs.values():
            motivation = job["params"].get("motivation")
            wanted = (
                {"jobType": "mark", "params": {"motivation": motivation}}
                if motivation
                else {"jobType": "yield"}
            )
            if job["status"] == "pending" and wanted in accepts:
                job.update(status="running", claims=job["claims"] + 1, started=False)
                job.setdefault("holder", did)
                return {
                    "status": "running",
                    "metadata": job["metadata"],
                    "params": job["params"],
                    "startedAt": NOW,
                    "progress": {},
                }
        raise RefusalError("no pending job", "none-pending")

    def _commit(self, payload, did):
        self.check_holder(payload.get("jobId"), payload["resourceId"], did)
        if any("creator" in one or one["generator"]["@id"] != did for one in payload["annotations"]):
            raise RefusalError("an annotation names its creator, or another generator")
        held = self.annotations.setdefault(payload["resourceId"], {})
        for one in payload["annotations"]:
            held.setdefault(one["id"], one)
        return {
            "persisted": len(payload["annotations"]),
            "annotationIds": [one["id"] for one in payload["annotations"]],
        }

    def _follow(self, job, channel, payload):
        metadata = job["metadata"]
        if not job["started"] and channel != "job:start":
            self.violations.append(f"{channel} came before job:start")
        if payload.get("attempt", metadata["retryCount"] + 1) != metadata["retryCount"] + 1:
            self.violations.append(f"{channel} is of another attempt")
        job["started"] = True
        metadata["completedUnits"] = sorted(
            {*metadata.get("completedUnits", ()), *payload.get("completedUnits", ())}
        )
        for unit, cursor in payload.get("unitCursors", {}).items():
            cursors = metadata.setdefault("unitCursors", {})
            cursors[unit] = max(cursors.get(unit, cursor), cursor, key=lambda one: one["next"])
        if channel == "job:complete":
            job.update(status="complete", result=payload["result"])
        elif channel == "job:cancel":
            job["status"] = "cancelled"
        elif channel == "job:fail":
            again = will_retry_after(
                metadata["retryCount"], metadata["maxRetries"], payload.get("failureClass")
            )
            if again != payload["willRetry"]:
                self.violations.append("willRetry is not what happens")
            metadata["retryCount"] += again
            job["status"] = "pending" if again else "failed"
            if again:
                self.broadcast("job:queued", {"jobId": metadata["id"]})
