"""Videos and pictures in files, and standard input."""
