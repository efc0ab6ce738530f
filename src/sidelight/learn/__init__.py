"""Arrays to patterns, vocabularies and tests. No files and no pixels."""
