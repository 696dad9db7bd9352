"""The HTTP front door: it parses a request, calls a workflow and answers."""
