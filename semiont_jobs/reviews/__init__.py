"""People's decisions on annotations and entities."""
