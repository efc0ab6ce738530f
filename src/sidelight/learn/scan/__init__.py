"""The scan: propose candidate patterns without the groups, then test them with the groups.

``neighbourhoods`` and ``candidates`` propose sets of images that have something in common.
``design`` says which relabellings of the images chance could have produced. ``permutation``
compares every candidate with the best that those relabellings achieve, and ``overall`` adds a test
of the images' content as a whole.
"""
