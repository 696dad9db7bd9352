"""One client for each provider's wire format."""
