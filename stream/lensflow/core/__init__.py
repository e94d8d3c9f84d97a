"""Internal: the values and plumbing that every other layer shares."""
