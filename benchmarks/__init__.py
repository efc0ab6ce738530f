"""Measurements on real data. Run each from the checkout: ``python -m benchmarks.NAME DATA``."""
