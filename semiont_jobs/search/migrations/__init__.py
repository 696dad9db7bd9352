"""The revisions of the tables in `search`."""
