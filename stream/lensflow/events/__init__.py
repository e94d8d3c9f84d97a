"""Internal: an object's life, zones, lines and alerts, and the delivery of their events."""
