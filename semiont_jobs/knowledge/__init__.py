"""W3C annotations, and the protocols of a knowledge base."""
