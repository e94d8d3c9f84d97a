"""Packets, containers and encoders."""
