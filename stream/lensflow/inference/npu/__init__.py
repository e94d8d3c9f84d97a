"""Engines for NPUs, whose runtimes run in a process of their own."""
