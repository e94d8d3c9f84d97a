"""Internal: one camera's loop, and the supervision of many."""
