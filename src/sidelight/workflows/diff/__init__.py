"""`diff`: what is unique to each group, what is common to all, and whether it is chance."""
