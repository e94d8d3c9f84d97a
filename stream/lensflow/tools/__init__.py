"""Benchmarks, folder jobs and model preparation, behind the commands of those names."""
