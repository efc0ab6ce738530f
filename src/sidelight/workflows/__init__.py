"""One module for each thing that a user does; each joins the lower packages together."""
