"""Internal: configuration, the command line, and what stands behind the public names."""
