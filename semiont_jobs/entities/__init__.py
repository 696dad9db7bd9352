"""Which mentions name the same thing. Pure functions, with no model and no database."""
