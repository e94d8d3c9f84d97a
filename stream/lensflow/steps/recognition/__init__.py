"""The steps that tell who or what something is, from a few looks at it."""
