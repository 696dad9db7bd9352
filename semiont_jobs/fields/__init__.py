"""Fields: the values that quotes bear out, and the table's cells."""
