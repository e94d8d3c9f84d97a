"""Internal: events sent by HTTP."""
