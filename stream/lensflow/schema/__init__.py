"""Reading and validating YAML, and options from signatures."""
