"""Bounded, resumable Celery tasks that put W3C Web Annotations on the exact words of a document."""

import lazy_loader

# On demand, so that `anchor` does not cost Celery, nor a job model SQLAlchemy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
