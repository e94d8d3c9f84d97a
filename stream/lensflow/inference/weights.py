"""A model's file, as an engine gets it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from lensflow.core.errors import ConfigError, describe
from lensflow.inference import encryption


def files_of(path: Path) -> list[Path]:
    """A model's files: the path itself and, for IR, any `.bin` of weights beside it."""
    numbers = path.with_suffix(".bin")
    return [path, numbers] if path.suffix.lower() == ".xml" and numbers.is_file() else [path]


@dataclass(frozen=True, slots=True)
class Weights:
    """A model's file, with its decrypted content if it is encrypted."""

    path: Path
    suffix: str  # of the model itself, in lower case
    # Of an encrypted model: the graph, and for IR its numbers. They must never reach a disk.
    decrypted: tuple[bytes, ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def at(cls, path: Path, key_file: Path | None = None) -> Weights:
        try:
            with path.open("rb") as file:
                sealed = file.read(len(encryption.MAGIC)) == encryption.MAGIC
        except FileNotFoundError:
            raise ConfigError(f"There is no weights file {path}. Check the path.") from None
        except OSError as error:
            raise ConfigError(f"Cannot read {path}: {describe(error)}. Check the path.") from error
        if not sealed and path.suffix.lower() != ".enc":
            return cls(path, path.suffix.lower())
        suffix, parts = encryption.unseal(path, encryption.read_key(key_file))
        return cls(path, suffix, tuple(parts))

    def __str__(self) -> str:
        return str(self.path)
