"""The neighbourhood scan: find candidate patterns without the groups, then test them with them.

``neighbourhoods`` proposes sets of images that share a kind of region, never looking at a group.
``design`` says which relabellings of the images chance could have produced, and ``permutation``
compares every candidate with the best that those relabellings achieve. ``selection`` keeps the
distinct survivors, and ``prevalence`` sizes them.
"""
