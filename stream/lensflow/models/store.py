"""Finds a model's files: in the user's folders, then in the cache, then at the publisher."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path

import platformdirs
from filelock import FileLock

from lensflow.core.errors import ConfigError, DownloadError
from lensflow.models.downloads import download, extract, is_intact
from lensflow.models.manifest import ImageManifest, Manifest, PublishedFile, StoredFile
from lensflow.system.files import prepare_folder, read_text

log = logging.getLogger("lensflow")


def cache_folder(name: str) -> Path:
    root = os.environ.get("LENSFLOW_CACHE") or platformdirs.user_cache_dir("lensflow", False)
    return Path(root).expanduser() / "models" / name


def find_weights(manifest: Manifest) -> Path | None:
    """Where the model is, if it is on this machine."""
    if not manifest.files:
        return None
    folder = _own_folder(manifest.files, manifest.folder) or _cache_of(manifest)
    return folder / manifest.files[0].name if _holds(folder, manifest.files) else None


def fetch_weights(manifest: Manifest) -> Path:
    """Return the path of the model's weights, downloading or converting them if need be."""
    if not manifest.files:
        raise ConfigError(f"The model '{manifest.name}' names no 'files'. Add them, or --weights.")
    if manifest.convert_from and not find_weights(manifest):
        _make(manifest, manifest.convert_from)
    return fetch(manifest.name, manifest.files, beside=manifest.folder, cache=_cache_of(manifest))


def _make(manifest: Manifest, source: str | PublishedFile) -> None:
    from lensflow.models.conversion import convert, save
    from lensflow.models.vision_transformer import build_dinov2

    output = _cache_of(manifest) / Path(manifest.files[0].name).name
    name = source if isinstance(source, str) else source.name
    log.info("Making '%s' from %s, this once.", manifest.name, name)
    if isinstance(source, str):
        convert(str(_original(manifest) or source), output, None, half=True)
        return
    network = build_dinov2(
        fetch(manifest.name, [StoredFile(**dict(source))], beside=manifest.folder)
    )
    prepare_folder(output.parent)
    with FileLock(output.with_suffix(".lock")):  # another process may be about to read its own
        if not find_weights(manifest):
            save(network, output, half=True)


def _original(manifest: Manifest) -> Path | None:
    """What `convert_from` names, if that is on this machine."""
    if not isinstance(manifest.convert_from, str):
        return None
    path = manifest.folder / Path(manifest.convert_from).expanduser()
    return path.resolve() if path.exists() else None


def _cache_of(manifest: Manifest) -> Path:
    """The model's folder in the cache.

    A conversion has no checksum to know it by, so its folder is named after its original.
    """
    folder = cache_folder(manifest.name)
    if not manifest.convert_from:
        return folder
    source = manifest.convert_from
    facts: list[object] = [source if isinstance(source, str) else source.sha256 or source.sha384]
    if original := _original(manifest):
        files = sorted(filter(Path.is_file, [original, *original.rglob("*")]))
        facts += [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return folder / f"converted-{hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]}"


def with_labels(manifest: Manifest, weights: Path | None) -> Manifest:
    """The manifest, with the labels read from its `labels_file`."""
    if not isinstance(manifest, ImageManifest) or manifest.labels_file is None:
        return manifest
    path = manifest.folder / manifest.labels_file
    if weights and not path.is_file():
        path = weights.parent / manifest.labels_file
    if not path.is_file():
        # With other weights, the manifest's own are fetched only if they bring the labels.
        brought = manifest.convert_from or manifest.labels_file in (f.name for f in manifest.files)
        own = fetch_weights(manifest) if brought or not weights else find_weights(manifest)
        path = own.parent / manifest.labels_file if own else path
    labels = tuple(filter(None, map(str.strip, read_text(path).splitlines())))
    if not labels:
        raise ConfigError(f"{path} is empty. Put one label on each line.")
    return manifest.model_copy(update={"labels": labels})


def fetch(
    name: str, files: Sequence[StoredFile], *, beside: Path | None = None, cache: Path | None = None
) -> Path:
    """Find or download the files into one folder, and return the path of the first."""
    if folder := _own_folder(files, beside):
        for file in files:
            if not is_intact(folder / file.name, file):
                message = "%s differs from the published file of '%s'. Using it all the same."
                log.warning(message, folder / file.name, name)
        return folder / files[0].name
    folder = cache or cache_folder(name)
    for file in files:
        path = folder / file.name
        if path.is_file() and is_intact(path, file):
            continue
        if file.inside:
            archive = StoredFile(**dict(file.inside))
            extract(fetch(Path(archive.name).stem, [archive], beside=beside), path)
            continue
        if not file.origins:
            raise DownloadError(
                f"'{name}' needs {file.name}, and has no address for it. "
                f"Put it in {beside or folder}, or in a folder that LENSFLOW_MODELS lists."
            )
        if path.exists():
            log.warning("%s is damaged: its checksum is wrong.", path)
        download(file, folder)
    return folder / files[0].name


def _own_folder(files: Sequence[StoredFile], beside: Path | None) -> Path | None:
    listed = os.environ.get("LENSFLOW_MODELS", "").split(os.pathsep)
    folders = [beside, *(Path(entry).expanduser() for entry in listed if entry)]
    return next((folder for folder in folders if folder and _holds(folder, files)), None)


def _holds(folder: Path, files: Sequence[StoredFile]) -> bool:
    return all((folder / file.name).is_file() for file in files)
