"""Builds the cameras of a SiteSpec, runs them with their shared outputs, and reloads."""
