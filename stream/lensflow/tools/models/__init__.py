"""Internal: the commands that get a model of the user's own ready to run."""
