"""Side information: the keys of a collection, and the groups that they make."""
