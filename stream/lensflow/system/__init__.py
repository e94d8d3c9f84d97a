"""Internal: what any program needs of its machine: cores, files, logging, statistics."""
