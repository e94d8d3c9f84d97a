"""Internal: one site on the machines of a Ray cluster."""
