"""The one way in for commands."""

from __future__ import annotations

from typing import Protocol


class SiteControl(Protocol):
    """What MQTT, the page, the window and signals may ask of a site. Any thread may call."""

    def set_enabled(self, camera: str, enabled: bool) -> None:
        """Switch a camera on or off, until it is switched again. Raises KeyError for no camera."""

    def reload(self) -> None:
        """Read the configuration again, which blocks. Any fault leaves the old one running."""

    def stop(self) -> None:
        """End the run, and give up what is not written within a moment."""
