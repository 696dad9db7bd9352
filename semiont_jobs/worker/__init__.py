"""An attempt from its claim to its end; upkeep; the Semiont bridge. Nothing here knows Celery."""
