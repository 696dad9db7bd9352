"""The revisions of the tables in `reviews`."""
