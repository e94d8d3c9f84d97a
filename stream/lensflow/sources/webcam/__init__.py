"""Cameras that are attached to this machine."""
