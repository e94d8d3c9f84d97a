"""Has the examples in a site's `known` folder follow a camera that is renamed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lensflow.config.known_folder import note_in
from lensflow.core.errors import ConfigError
from lensflow.schema.yaml_edit import with_value
from lensflow.schema.yaml_file import Document, escape_variables, read_content
from lensflow.system.files import write_atomically, writing


@contextmanager
def renaming_examples(root: Path | None, old: str, new: str) -> Iterator[None]:
    """They have the new name within the block. After an error, they have the old one again."""
    with ExitStack() as undoing:
        for note in list(_notes_of(root, old)) if root else ():
            before = read_content(note)
            write_atomically(note, with_value(before, note, ("camera",), escape_variables(new)))
            undoing.callback(write_atomically, note, before)
        for kind in root.glob("*") if root else ():
            source, target = kind / old, kind / new
            if kind.name.lower() in ("states", "nothing") and source.is_dir():
                if os.path.lexists(target) and not target.samefile(source):
                    fault = (
                        f"{target} is left from another camera. Delete it, or choose another name."
                    )
                    raise Document().error(("name",), fault)
                with writing(target):
                    source.rename(target)
                undoing.callback(target.rename, source)
        yield
        undoing.pop_all()


def _notes_of(root: Path, camera: str) -> Iterator[Path]:
    """A picture's note names its camera, so that a later privacy mask covers it."""
    for path in root.rglob("*.yaml"):
        with suppress(ConfigError):  # which the listing reports
            if note_in(path).camera == camera:
                yield path
