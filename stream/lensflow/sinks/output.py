"""Where a camera's pictures can go. Each sort of place has a module, and a line in the registry."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Frame
from lensflow.core.result import Result
from lensflow.core.sink import Sink
from lensflow.media.video_formats import Encoding
from lensflow.system.files import check_writable, prepare_file
from lensflow.system.metrics import OutputMetrics

T = TypeVar("T")

# What becomes of the files that an output finds in its place. With "resume" they are its own.
Earlier: TypeAlias = Literal["replace", "set aside", "resume"]
Renderer: TypeAlias = Callable[[Result], Frame]  # the result's frame, as it is to be shown
Stills: TypeAlias = Sequence[tuple[Path, str]]  # a source's picture files, with their unique stems


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputContext:
    """What a camera gives each of its outputs."""

    name: str  # in the statistics
    metrics: OutputMetrics
    render: Renderer
    fps_limit: float  # the most frames that it gets in a second; 0 is all
    only_decodes: bool = False  # its pipeline has no steps
    earlier: Earlier
    read_to_end: Callable[[], bool]  # whether the camera has had all of its file
    kept: dict[Hashable, Any]
    state_dir: Path | None = None  # the site's; None is the default

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something that lasts across cameras and reloads. Any `close()` is called at the end."""
        if key not in self.kept:
            self.kept[key] = make()
        value: T = self.kept[key]
        return value


class OutputTarget(ABC):
    """An output as the user has named it. It is a frozen value, and holds nothing open."""

    forms: ClassVar[tuple[str, ...]] = ()  # endings or schemes, for messages
    paced: ClassVar[bool] = False  # a file has to be played into it at its own pace
    local: ClassVar[bool] = False  # it is of this process or machine, so not for a cluster
    takes_standard_output: ClassVar[bool] = False
    is_program: ClassVar[bool] = False  # it is given whole Results, and may read any part

    @classmethod
    def from_address(cls, text: str) -> Self | None:
        """Recognise a scheme or a word of its own. Raises ValueError if that is mistyped."""
        return None

    @classmethod
    def from_path(cls, path: Path, *, is_folder: bool) -> Self | None:
        """Recognise a path of its own."""
        return None

    @abstractmethod
    def sink(self, context: OutputContext) -> Sink: ...

    def for_camera(self, camera: str) -> Self:
        """With that camera's name in it, for where several cameras are given one output."""
        return self

    def with_transparency(self) -> Self:
        """The same, keeping each frame's alpha. Raises ConfigError if it cannot."""
        raise ConfigError(
            "A transparent background needs an output that can hold it: .png, .webp, a folder, or "
            "a .webm, .mkv or .mov video. For any other, choose a colour such as green."
        )

    def with_encoding(self, encoding: Encoding) -> Self:
        """The same, with that codec and quality if it is a video file. Raises ConfigError."""
        return self

    def absolute(self) -> Self:
        """The same, for a process in another folder."""
        return self

    def files(self, stills: Stills) -> Iterator[Path]:
        """All that it would write, so that no input is overwritten."""
        yield from ()

    def locked_path(self, *, stills: bool) -> Path | None:
        """What no other lensflow may write at the same time."""
        return None

    def prepare(self) -> None:  # noqa: B027
        """Make what it needs, and raise OutputError now if it cannot be written."""

    def probe(self) -> None:  # noqa: B027
        """Raise OutputError if it could not be written, and change nothing."""


@dataclass(frozen=True)
class FileTarget(OutputTarget):
    """One file, whose ending is among the `forms`."""

    path: Path

    @classmethod
    def from_path(cls, path: Path, *, is_folder: bool) -> Self | None:
        return cls(path) if not is_folder and path.suffix.lower() in cls.forms else None

    def for_camera(self, camera: str) -> Self:
        return replace(self, path=self.path.with_stem(f"{self.path.stem}-{camera}"))

    def absolute(self) -> Self:
        return replace(self, path=self.path.absolute())

    def files(self, stills: Stills) -> Iterator[Path]:
        yield self.path

    def prepare(self) -> None:
        prepare_file(self.path)

    def probe(self) -> None:
        check_writable(self.path)
