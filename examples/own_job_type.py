"""A job type from outside the package: it marks a document's deadlines.

celery -A semiont_jobs worker --include own_job_type
"""

from semiont_jobs.extend import (
    RETRYABLE,
    DocumentParams,
    JobTask,
    Marking,
    Question,
    Result,
    Work,
    app,
    mark,
    marking_of,
    textual_body,
)


# 1. Its params and its result.
class DeadlineParams(DocumentParams):
    job_type = "deadline-annotation"

    party: str = "anyone"


class DeadlineResult(Result):
    kind: str = DeadlineParams.job_type
    deadlines: int


# 2. Its processor. `mark` brings the pieces, the anchoring and the checkpoint.
@marking_of.register(DeadlineParams)  # so that its jobs can be estimated
def deadline_marking(params: DeadlineParams, checkpoint: object = None) -> Marking:
    prompt = f"Quote each deadline that binds {params.party}, and say what is due. Answer in JSON."
    return Marking(
        Question(units=("deadlines",), instructions=lambda units: prompt, note_key="due"),
        motivation="describing",
        body=lambda found: [textual_body(found.note or "", "describing", "en")],
    )


async def process_deadlines(params: DeadlineParams, work: Work) -> DeadlineResult:
    done = await mark(params.resource_id, deadline_marking(params), work)
    return DeadlineResult(deadlines=done.total.emitted)


# 3. Its task.
@app.task(base=JobTask, bind=True, name="semiont_jobs.deadline-annotation", autoretry_for=RETRYABLE)
def deadline_annotation(self: JobTask, job: dict) -> dict:
    return self.attempt(job, process_deadlines)
