"""Callbacks. Each may be called more than once."""

from notes.celery import app
from notes.models import Note


@app.task
def annotated(result, note_id):
    Note.objects.filter(pk=note_id).update(outcome="declined" if result.get("declined") else "annotated")


@app.task
def failed(job_id, note_id):
    Note.objects.filter(pk=note_id).update(outcome="failed")
