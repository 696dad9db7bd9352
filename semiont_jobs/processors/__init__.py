"""One function per job type: a document, a model and params in; annotations and a result out."""
