"""The one way in for commands."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias, get_args

from lensflow.core.known import Example, Known
from lensflow.core.records import Record

Switch: TypeAlias = Literal["enabled", "alerts", "record"]
SWITCHES: tuple[Switch, ...] = get_args(Switch)


@dataclass(frozen=True, slots=True, kw_only=True)
class Controls:
    """What can change while one camera runs: its switches, and its site's mode and time zone."""

    enabled: bool = True
    alerts: bool = True
    record: bool = True  # for recordings and clips alike
    mode: str = ""
    time_zone: str | None = None  # None is that of the machine that asks


@dataclass(frozen=True, slots=True)
class Effect:
    """A camera's effects, and those of their options that can be changed while it runs."""

    pipeline: str  # all that it runs, with commas between
    stack: Mapping[str, Mapping[str, Any]]  # the options of each effect that is on
    choices: Sequence[str]  # the effects that can be switched on

    @property
    def options(self) -> dict[str, Any]:
        """Those of all its effects. Of two that have the same option, the later one's."""
        return {key: value for own in self.stack.values() for key, value in own.items()}


class SiteControl(Protocol):
    """What MQTT, the page, the window and signals may ask of a site. Any thread may call."""

    def set_switches(self, camera: str, switches: Mapping[Switch, bool]) -> None:
        """Set some of a camera's switches, until they are set again, even in a later run.

        Raises KeyError for no camera. After a ConfigError, none has changed.
        """

    def set_mode(self, mode: str) -> None:
        """Set the site's mode, likewise. Raises ConfigError for one that it does not have."""

    def trigger(self, camera: str, given: Record) -> None:
        """Raise an event of type `trigger`. Raises KeyError or ConfigError."""

    def effects(self) -> Mapping[str, Effect]:
        """The present effect of each camera whose effect can be changed."""

    def set_effect(
        self,
        camera: str,
        pipeline: str | Sequence[str] | None = None,
        *,
        add: str | None = None,
        remove: str | None = None,
        **options: Any,
    ) -> None:
        """Change the effects or their options from the next frame on. It blocks while models load.

        `pipeline` replaces all the effects, while `add` and `remove` switch one. The options go to
        the one that is added, which may be on already; or else to each that has them.
        Raises KeyError for no camera. After a LensflowError, the old effect goes on.
        """

    def reload(self) -> None:
        """Read the configuration again, which blocks. Any fault leaves the old one running."""

    def settings(self) -> Any:
        """The `ConfigFile` that is in effect, without its cameras. A reload may replace it."""

    def reload_known(self) -> Known:
        """Read the folder of examples again, which blocks. Returns what is now known."""

    def check_example(self, example: Example) -> None:
        """Raise ConfigError if nothing can be learnt from it. It blocks while models load."""

    def configuration(self) -> bytes:
        """What the file held when it was last applied."""

    def reconfigure(self, content: bytes, save: Callable[[], None]) -> None:
        """Run as if the file held that, which blocks. `save` is called once nothing else can fail.

        After an error, from `save` too, the old configuration goes on.
        """

    def stop(self) -> None:
        """End the run, and give up what is not written within a moment."""
