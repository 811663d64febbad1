"""The precise pass for any language with a SCIP indexer."""
