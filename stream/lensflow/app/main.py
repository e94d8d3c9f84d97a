"""The command's entry, under the name that earlier installations have for it."""

from lensflow.cli.main import main

__all__ = ["main"]
