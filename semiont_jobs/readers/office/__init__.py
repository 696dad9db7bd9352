"""Word-processor files, spreadsheets, presentations and e-books. They are read in the parser's process."""
