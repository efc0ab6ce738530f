"""`probe`: ``trials`` makes the edits, ``models`` calls the model, ``probing`` sums up."""
