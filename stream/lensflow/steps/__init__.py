"""Internal: the steps that recipes are made of."""
