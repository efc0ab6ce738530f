"""One reader for each format of files that list or describe images; see `registry`."""
