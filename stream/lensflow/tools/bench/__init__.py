"""Internal: timing a pipeline on each device and precision."""
