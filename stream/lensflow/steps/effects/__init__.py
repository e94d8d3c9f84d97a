"""Steps that change the picture."""
