"""The search index: cutting and embedding documents, and finding passages by their words and meaning."""

import lazy_loader

# On demand, so that the task of parse-document does not cost a producer SQLAlchemy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
