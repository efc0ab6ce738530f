"""From the hypotheses that pass the scan to one finding for each fact, with its figures.

``selection`` goes through them, strongest first. It asks ``folding`` whether the findings so far
account for each, and completes the list of one that they do not with ``cuts`` and ``refit``.
``shares``, ``trends`` and ``accuracy`` give the figures.
"""
