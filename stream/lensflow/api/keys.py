"""The window's keys, which choose an effect and its options."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

from lensflow.config.effects import EFFECTS
from lensflow.core.control import Effect, SiteControl
from lensflow.core.errors import describe
from lensflow.sinks.window import Hint

log = logging.getLogger("lensflow")

_BY_KEY = {str(number): name for number, name in enumerate(EFFECTS)}
_LEVELS = "strength", "opacity"
_STEP = 0.1
_COLOURS = {
    "recolour-lips": ("crimson", "burgundy", "coral", "hotpink", "chestnut", "purple"),
    "recolour-hair": ("blonde", "ginger", "auburn", "crimson", "purple", "teal", "platinum"),
}
_PLAIN = "white", "black", "slategray", "navy", "#00b140"


class EffectKeys:
    """Passes keys on to every camera that has an effect. The main thread never waits for that."""

    def __init__(self, control: SiteControl) -> None:
        self._control = control
        self._thread = ThreadPoolExecutor(1, "lensflow-keys")
        self._turns = count()
        self._fault = ""

    def press(self, key: str) -> None:
        """Act on a key of the window: a character, `up` or `down`."""
        if key in (*_BY_KEY, "up", "down", "+", "=", "-", "c"):
            self._thread.submit(self._act, key)

    def hints(self) -> list[Hint]:
        """What the keys do now."""
        if (effect := next(iter(self._control.effects().values()), None)) is None:
            return []
        hints = [
            Hint(f"{k} {EFFECTS[name]}", name == effect.pipeline) for k, name in _BY_KEY.items()
        ]
        if level := _level_of(effect):
            hints.append(Hint(f"+/- {level} {effect.options[level]:.0%}"))
        if _colour_of(effect):
            hints.append(Hint("C colour"))
        return [*hints, Hint("H hide"), *([Hint(self._fault, True)] if self._fault else [])]

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _act(self, key: str) -> None:
        turn, self._fault = next(self._turns) if key == "c" else 0, ""
        for camera, effect in self._control.effects().items():
            try:
                if key in _BY_KEY:
                    self._control.set_effect(camera, _BY_KEY[key])
                elif options := _options_for(key, effect, turn):
                    self._control.set_effect(camera, **options)
            except Exception as error:
                self._fault = "Not changed; the log says why"
                log.error("The effect of %s is not changed. %s", camera, describe(error))


def _options_for(key: str, effect: Effect, turn: int) -> dict[str, Any]:
    if key == "c":
        colours, option = _COLOURS.get(effect.pipeline, _PLAIN), _colour_of(effect)
        return {option: colours[turn % len(colours)]} if option else {}
    if level := _level_of(effect):
        wanted = effect.options[level] + (-_STEP if key in ("down", "-") else _STEP)
        return {level: round(min(max(wanted, _STEP), 1), 2)}
    return {}


def _level_of(effect: Effect) -> str | None:
    return next((name for name in _LEVELS if name in effect.options), None)


def _colour_of(effect: Effect) -> str | None:
    """The option that takes a colour. A picture or a video as the background is not given up."""
    names = (name for name in ("colour", "background") if name in effect.options)
    return next((name for name in names if str(effect.options[name]).startswith("#")), None)
