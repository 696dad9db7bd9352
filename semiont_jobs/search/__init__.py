"""The search index, and finding passages in it."""
