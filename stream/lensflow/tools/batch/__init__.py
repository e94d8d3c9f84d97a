"""Internal: upscaling a folder of pictures, in a way that can be stopped and resumed."""
