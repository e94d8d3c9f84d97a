"""Only `main`, which the scripts of earlier installations import from here."""
