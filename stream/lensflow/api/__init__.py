"""The public Python names, and the run that they and the command share."""
