"""The revisions of the table of trained models."""
