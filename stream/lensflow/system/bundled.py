"""The recipes, manifests and weights that come with the package."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, TypeAlias

from lensflow.core.errors import ConfigError, suggest

Kind: TypeAlias = Literal["pipelines", "models"]

# Stored configurations may have these. The nearest spelling would be a different pipeline.
_RENAMED = {("pipelines", "upscale-faces"): "upscale-and-parse"}


def bundled_folder(kind: Kind) -> Path:
    package = Path(__file__).resolve().parent.parent
    in_wheel = package / "bundled" / kind
    return in_wheel if in_wheel.is_dir() else package.parent.parent / kind


def bundled_names(kind: Kind) -> list[str]:
    return sorted(path.stem for path in bundled_folder(kind).glob("*.yaml"))


def names_a_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def find_document(kind: Kind, name: str) -> Path:
    """A built-in recipe or manifest by its name, or the user's own by its path."""
    if names_a_file(name):
        return Path(name).expanduser()
    names, typed = bundled_names(kind), name.lower().replace("_", "-")
    if new := _RENAMED.get((kind, typed)):
        raise ConfigError(f"'{name}' is now called '{new}'. Use that name.")
    if typed not in names:
        weights = "; a weights file goes to --weights" if kind == "models" else ""
        raise ConfigError(
            f"Unknown {kind.removesuffix('s')} '{name}'. {suggest(name, names)} "
            f"For one of your own, give the path of its .yaml file{weights}."
        )
    return bundled_folder(kind) / f"{typed}.yaml"
