"""Files that hold several documents: mail, archives and tables of records."""
