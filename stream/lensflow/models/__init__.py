"""Internal: manifests, the store of weights, and how each kind of model is fed and read."""
