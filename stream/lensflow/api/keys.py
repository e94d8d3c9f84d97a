"""The window's keys, which switch effects on and off, and set their options."""

from __future__ import annotations

import logging
from collections.abc import Mapping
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
    "recolour-hair": ("blonde", "ginger", "auburn", "crimson", "purple", "blue", "platinum"),
}
_PLAIN = "white", "black", "slategray", "navy", "#00b140"


class EffectKeys:
    """Passes keys on to every camera that has an effect. The main thread never waits for that."""

    def __init__(self, control: SiteControl) -> None:
        self._control = control
        self._thread = ThreadPoolExecutor(1, "lensflow-keys")
        self._turns = count()
        self._selected = ""  # the effect whose options the keys set, as long as it is on
        self._fault = ""

    def press(self, key: str) -> None:
        """Act on a key of the window: a character, `up` or `down`."""
        if key in (*_BY_KEY, "up", "down", "+", "=", "-", "c", "\t"):
            self._thread.submit(self._act, key)

    def hints(self) -> list[Hint]:
        """What the keys do now."""
        if (effect := next(iter(self._control.effects().values()), None)) is None:
            return []
        hints = [Hint(f"{k} {EFFECTS[name]}", name in effect.stack) for k, name in _BY_KEY.items()]
        if name := self._selected_in(effect):
            options = effect.stack[name]
            if len(_adjustable(effect)) > 1:
                hints.append(Hint(f"Tab adjust: {EFFECTS.get(name, name)}"))
            if level := _level_of(options):
                hints.append(Hint(f"+/- {level} {options[level]:.0%}"))
            if _colour_of(options):
                hints.append(Hint("C colour"))
        return [*hints, Hint("H hide"), *([Hint(self._fault, True)] if self._fault else [])]

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _selected_in(self, effect: Effect) -> str | None:
        names = _adjustable(effect)
        return self._selected if self._selected in names else next(reversed(names), None)

    def _act(self, key: str) -> None:
        effects = self._control.effects()
        turn, self._fault = next(self._turns) if key == "c" else 0, ""
        # Off only if all have it, so that a key never hides one room and shows another.
        is_on = all(_BY_KEY.get(key) in effect.stack for effect in effects.values())
        for camera, effect in effects.items():
            name = self._selected_in(effect)
            try:
                if key in _BY_KEY and is_on:
                    self._control.set_effect(camera, remove=_BY_KEY[key])
                elif key in _BY_KEY:
                    self._control.set_effect(camera, add=_BY_KEY[key])
                    self._selected = _BY_KEY[key]
                elif name and key == "\t":
                    names = _adjustable(effect)
                    self._selected = names[(names.index(name) + 1) % len(names)]
                    return
                elif name and (options := _options_for(key, name, effect.stack[name], turn)):
                    self._control.set_effect(camera, add=name, **options)
            except Exception as error:
                self._fault = "Not changed; the log says why"
                log.error("The effect of %s is not changed. %s", camera, describe(error))


def _adjustable(effect: Effect) -> list[str]:
    return [name for name, own in effect.stack.items() if _level_of(own) or _colour_of(own)]


def _options_for(key: str, name: str, options: Mapping[str, Any], turn: int) -> dict[str, Any]:
    if key == "c":
        colours, option = _COLOURS.get(name, _PLAIN), _colour_of(options)
        return {option: colours[turn % len(colours)]} if option else {}
    if level := _level_of(options):
        wanted = options[level] + (-_STEP if key in ("down", "-") else _STEP)
        return {level: round(min(max(wanted, _STEP), 1), 2)}
    return {}


def _level_of(options: Mapping[str, Any]) -> str | None:
    return next((name for name in _LEVELS if name in options), None)


def _colour_of(options: Mapping[str, Any]) -> str | None:
    """The option that takes a colour. A picture or a video as the background is not given up."""
    names = (name for name in ("colour", "background") if name in options)
    return next((name for name in names if str(options[name]).startswith("#")), None)
