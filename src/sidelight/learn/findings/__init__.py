"""From the hypotheses that pass the scan to one finding for each fact, with its figures.

``passing`` lists them, and ``selection`` goes through them, strongest first. It asks ``folding``
whether the findings so far account for each, and ``completion`` for the whole list of one that they
do not. ``shares``, ``trends`` and ``accuracy`` give the figures.
"""
