"""W3C annotations, the knowledge-base port and its adapters."""
