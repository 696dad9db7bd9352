"""The revisions of the tables in `documents`."""
