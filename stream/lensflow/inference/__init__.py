"""Internal: engines, which run tensors through a model."""
