from notes.celery import app

__all__ = ["app"]
