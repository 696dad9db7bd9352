"""The revisions of the tables in `entities`."""
