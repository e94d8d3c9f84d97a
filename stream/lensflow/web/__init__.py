"""Internal: the live view, the JSON routes and the metrics."""
