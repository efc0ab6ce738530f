"""`errors`: ``outcomes`` reads the model's results, ``slicing`` tests, and ``figures`` counts."""
