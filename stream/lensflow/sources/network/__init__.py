"""Cameras and videos on the network."""
