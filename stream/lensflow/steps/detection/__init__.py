"""Steps that find objects, motion or classes in a frame."""
