"""Calls that a provider takes together: their rounds, sending, reading and records."""
