from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST

from notes import tasks
from notes.models import Note
from semiont_jobs.tasks import reference_annotation
from semiont_jobs.transport.app import JobQueue


@require_POST
def upload(request):
    note = Note.objects.create(text=request.POST["text"])
    job = reference_annotation.apply_async(
        [{"params": {"resourceId": str(note.pk), "entityTypes": ["Person", "Location"]}}],
        link=tasks.annotated.s(note.pk),
        link_error=tasks.failed.s(note.pk),
    )
    Note.objects.filter(pk=note.pk).update(job_id=job.id)
    return JsonResponse({"id": note.pk}, status=202)


def show(request, note_id):
    note = get_object_or_404(Note, pk=note_id)
    job = JobQueue().get(note.job_id)
    quotes = [mention.annotation["target"]["selector"][-1]["exact"] for mention in note.mentions.all()]
    return JsonResponse(
        {"percentage": job.percentage if job else 100, "outcome": note.outcome, "mentions": quotes}
    )


urlpatterns = [path("notes/", upload), path("notes/<int:note_id>/", show)]
