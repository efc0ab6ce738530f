"""`train`, and what a trained model does: `predict`, `encode`, `evaluate` and `words`."""
