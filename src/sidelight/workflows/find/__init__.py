"""`find`: the images that have something, by a phrase, an example or a corrected pattern."""
