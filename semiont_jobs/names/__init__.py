"""Reading mentions as names, and the rules by which names are one thing's."""
