"""Annotated documents as HTML pages, which hold no script and need no network."""
