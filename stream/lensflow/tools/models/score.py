"""`lensflow models score`: a parser against labelled pictures, class by class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from lensflow.api.pipeline import Pipeline
from lensflow.core.errors import ConfigError, SourceError
from lensflow.sources.files.picture_file import read_labels, read_picture
from lensflow.sources.files.pictures import pictures_in
from lensflow.system.terminal import console, print_table

_UNLABELLED = 255


def score(folder: Path, flags: dict[str, Any]) -> None:
    pairs = _pairs_in(folder)
    confusion, empty = np.zeros((256, 256), np.int64), 0
    with Pipeline(**{key: value for key, value in flags.items() if value is not None}) as pipeline:
        for picture, mask in track(
            pairs, "", console=console, transient=True, disable=not console.is_terminal
        ):
            result, truth = pipeline(read_picture(picture)[0]), read_labels(mask)
            if result.mask is None:
                raise ConfigError("That pipeline makes no mask. Use face-parsing or segment.")
            classes, known = result.classes, truth != _UNLABELLED
            if truth.shape != result.mask.shape:
                raise SourceError(f"{mask} is not the size of {picture}. Resize one of them.")
            if truth[known].max(initial=0) >= len(classes):
                raise SourceError(
                    f"{mask} has the class {truth[known].max()}, and the model has 0 to "
                    f"{len(classes) - 1}. Renumber it; {_UNLABELLED} is unlabelled."
                )
            cells = truth[known].astype(np.intp) * 256 + result.mask[known]
            confusion += np.bincount(cells, minlength=256**2).reshape(256, 256)
            if not result.segments:
                empty += 1
    print_table(_rows(confusion, classes))
    print(f"\n{len(pairs)} pictures; nothing was found in {empty}.")


def _pairs_in(folder: Path) -> list[tuple[Path, Path]]:
    if not all((folder / part).is_dir() for part in ("images", "masks")):
        raise SourceError(f"{folder} needs the folders images/ and masks/. Check the path.")
    masks = {path.stem: path for path in pictures_in(folder / "masks")}
    pictures = pictures_in(folder / "images")
    if not pictures:
        raise SourceError(f"There are no pictures in {folder / 'images'}. Check the path.")
    for picture in pictures:
        if picture.stem not in masks:
            raise SourceError(f"{picture} has no mask. Add masks/{picture.stem}.png, or remove it.")
    return [(picture, masks[picture.stem]) for picture in pictures]


def _rows(confusion: NDArray[np.int64], classes: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield the table of scores for each class, and their mean.

    The mean leaves out the background, and any class that is never labelled.
    """
    yield "class", "precision", "recall", "F1", "IoU", "labelled pixels"
    scored = []
    for number, name in enumerate(classes):
        correct = confusion[number, number]
        true, predicted = confusion[number].sum(), confusion[:, number].sum()
        if not true:
            yield name, "-", "-", "-", "-", "0"
            continue
        wholes = max(predicted, 1), true, (true + predicted) / 2, true + predicted - correct
        figures = 100 * correct / np.array(wholes)
        if number:
            scored.append(figures)
        yield name, *(f"{figure:.1f}" for figure in figures), str(true)
    if scored:
        yield "mean", *(f"{figure:.1f}" for figure in np.mean(scored, axis=0)), ""
