"""Prices, usage, cost caps and the worst case."""
