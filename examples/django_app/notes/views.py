from celery import chord
from django.db import transaction
from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST

from notes import tasks
from notes.models import Folder, Note
from semiont_jobs.tasks import reference_annotation
from semiont_jobs.transport.app import JobQueue


@require_POST
def upload(request):
    note = Note.objects.create(text=request.POST["text"])
    job = reference_annotation.apply_async(
        [tasks.job_for(note.pk)], link=tasks.annotated.s(note.pk), link_error=tasks.failed.s(note.pk)
    )
    Note.objects.filter(pk=note.pk).update(job_id=job.id)
    return JsonResponse({"id": note.pk}, status=202)


@require_POST
def upload_untidy(request):
    """A chain: our task, the job, and our task again."""
    note = Note.objects.create(text=request.POST["text"])
    job = reference_annotation.s()
    Note.objects.filter(pk=note.pk).update(job_id=job.freeze().id)
    (tasks.tidy.s(note.pk) | job | tasks.annotated.s(note.pk)).delay()
    return JsonResponse({"id": note.pk}, status=202)


@require_POST
def upload_folder(request):
    """A chord: a job for each text, and then our task."""
    folder = Folder.objects.create()
    notes = [Note.objects.create(text=text) for text in request.POST.getlist("text")]
    chord(reference_annotation.s(tasks.job_for(note.pk)) for note in notes)(tasks.counted.s(folder.pk))
    return JsonResponse({"id": folder.pk}, status=202)


@require_POST
@transaction.atomic
def edit(request, note_id):
    """The worker must not read the note before the transaction has committed."""
    note = get_object_or_404(Note, pk=note_id)
    note.mentions.all().delete()
    Note.objects.filter(pk=note_id).update(text=request.POST["text"])
    reference_annotation.delay_on_commit(tasks.job_for(note_id))
    return JsonResponse({"id": note_id}, status=202)


def show_folder(request, folder_id):
    return JsonResponse({"mentions": get_object_or_404(Folder, pk=folder_id).mentions})


def show(request, note_id):
    note = get_object_or_404(Note, pk=note_id)
    job = JobQueue().get(note.job_id)
    quotes = [mention.annotation["target"]["selector"][-1]["exact"] for mention in note.mentions.all()]
    percentage = job.percentage if job else 100 if note.outcome else 0
    return JsonResponse({"percentage": percentage, "outcome": note.outcome, "mentions": quotes})


urlpatterns = [
    path("notes/", upload),
    path("notes/untidy/", upload_untidy),
    path("notes/<int:note_id>/", show),
    path("notes/<int:note_id>/edit/", edit),
    path("folders/", upload_folder),
    path("folders/<int:folder_id>/", show_folder),
]
