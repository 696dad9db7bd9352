"""The application's own tasks. A callback may be called more than once."""

from notes.celery import app
from notes.models import Folder, Note


def job_for(note_id):
    return {"params": {"resourceId": str(note_id), "entityTypes": ["Person", "Location"]}}


@app.task
def tidy(note_id):
    """The first step of a chain. What it returns is the job."""
    note = Note.objects.get(pk=note_id)
    Note.objects.filter(pk=note_id).update(text=" ".join(note.text.split()))
    return job_for(note_id)


@app.task
def counted(results, folder_id):
    """A chord's callback, which gets the result of every job."""
    Folder.objects.filter(pk=folder_id).update(mentions=sum(one.get("totalEmitted", 0) for one in results))


@app.task
def annotated(result, note_id):
    Note.objects.filter(pk=note_id).update(outcome="declined" if result.get("declined") else "annotated")


@app.task
def failed(job_id, note_id):
    Note.objects.filter(pk=note_id).update(outcome="failed")
