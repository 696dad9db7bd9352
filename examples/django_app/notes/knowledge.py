"""The application's tables as a knowledge base: SEMIONT_JOBS_KB=python:notes.knowledge:Notes"""

import django
from django.db import close_old_connections

from semiont_jobs.errors import DeterministicError

django.setup()

from notes.models import Mention, Note  # noqa: E402 (models need Django to be set up)


class Notes:
    def content(self, resource_id):
        close_old_connections()
        note = Note.objects.filter(pk=resource_id).first()
        if note is None:
            raise DeterministicError(f"there is no note {resource_id}")
        return note.text

    def commit(self, resource_id, annotations, *, job_id):
        close_old_connections()
        mentions = [Mention(id=one["id"], note_id=resource_id, annotation=one) for one in annotations]
        Mention.objects.bulk_create(mentions, ignore_conflicts=True)

    # These two are for `semiont-jobs export`.

    def annotations(self, resource_id):
        return [mention.annotation for mention in Mention.objects.filter(note_id=resource_id)]

    def resource_ids(self):
        return [str(pk) for pk in Note.objects.order_by("pk").values_list("pk", flat=True)]
