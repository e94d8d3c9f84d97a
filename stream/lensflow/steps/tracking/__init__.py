"""The step that follows objects from frame to frame."""
