"""Internal: everything that sends results out of the process."""
