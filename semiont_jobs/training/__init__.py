"""Learning a model of the user's own from a project's documents, and keeping its versions."""
