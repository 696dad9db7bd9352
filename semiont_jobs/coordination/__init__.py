"""What the workers of a fleet share: compare-and-swap stores, pauses, rate limits, the list of workers."""
