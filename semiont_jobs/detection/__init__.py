"""Finding spans in a text with a model: budgets, pieces, answers and anchoring. No I/O of its own."""
