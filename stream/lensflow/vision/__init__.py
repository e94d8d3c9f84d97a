"""Internal: picture maths, with no I/O."""
