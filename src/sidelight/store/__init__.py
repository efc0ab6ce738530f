"""The feature cache, and saved results and models. Nothing stored is a pickle."""
