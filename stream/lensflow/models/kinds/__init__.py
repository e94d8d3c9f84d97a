"""One module for each kind of model: its manifest, its decoder, and how to recognise it."""
