from django.db import models


class Folder(models.Model):
    mentions = models.IntegerField(null=True)


class Note(models.Model):
    text = models.TextField()
    job_id = models.CharField(max_length=128, blank=True)
    outcome = models.CharField(max_length=20, blank=True)


class Mention(models.Model):
    id = models.CharField(primary_key=True, max_length=21)
    note = models.ForeignKey(Note, models.CASCADE, related_name="mentions")
    annotation = models.JSONField()
