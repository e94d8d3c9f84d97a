"""The `lensflow` command."""
