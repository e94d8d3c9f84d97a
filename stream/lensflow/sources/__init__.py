"""Internal: cameras and files, read as Frames."""
