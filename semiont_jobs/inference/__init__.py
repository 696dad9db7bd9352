"""Calling models. Nothing outside this package knows a provider's name."""
