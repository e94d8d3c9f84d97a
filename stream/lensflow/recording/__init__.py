"""Internal: short videos of events."""
