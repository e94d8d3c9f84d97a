"""The one way in for commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Effect:
    """A camera's pipeline, and those of its options that can be changed while it runs."""

    pipeline: str
    options: Mapping[str, Any]


class SiteControl(Protocol):
    """What MQTT, the page, the window and signals may ask of a site. Any thread may call."""

    def set_enabled(self, camera: str, enabled: bool) -> None:
        """Switch a camera on or off, until it is switched again. Raises KeyError for no camera."""

    def effects(self) -> Mapping[str, Effect]:
        """The present effect of each camera whose effect can be changed."""

    def set_effect(self, camera: str, pipeline: str | None = None, **options: Any) -> None:
        """Change the effect or its options from the next frame on, which blocks while models load.

        Raises KeyError for no camera. After a LensflowError, the old effect goes on.
        """

    def reload(self) -> None:
        """Read the configuration again, which blocks. Any fault leaves the old one running."""

    def configuration(self) -> bytes:
        """What the file held when it was last applied."""

    def reconfigure(self, content: bytes, save: Callable[[], None]) -> None:
        """Run as if the file held that, which blocks. `save` is called once nothing else can fail.

        After an error, from `save` too, the old configuration goes on.
        """

    def stop(self) -> None:
        """End the run, and give up what is not written within a moment."""
