"""Flags that are given more than once, of which a parser would quietly keep only the last."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

EFFECT_FLAGS = "lensflow.effect_flags"


class Command(TyperCommand):
    """Adds up a flag that takes a list, and refuses two values of any other.

    A flag of effects may follow each `--pipeline`, and is then for that one. Those values are put
    into the context's `meta`, as options by the pipeline's name.
    """

    def is_list(self, name: str) -> bool:
        return False

    def is_for_effects(self, name: str) -> bool:
        return False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self._occurrences(ctx, args)
        rest = super().parse_args(ctx, args)
        by_pipeline = ctx.meta[EFFECT_FLAGS] = defaultdict[str, dict[str, str]](dict)
        for flag, pairs in given.items():
            name, values = str(flag.name), [value for _, value in pairs]
            pipelines = [pipeline for pipeline, _ in pairs]
            if len(values) == 1 or flag.multiple:
                continue
            if self.is_for_effects(name) and all(pipelines) and len({*pipelines}) == len(pairs):
                ctx.params[name] = None
                for pipeline, value in pairs:
                    by_pipeline[pipeline][name] = value
            elif self.is_list(name) and not (self.is_for_effects(name) and len({*pipelines}) > 1):
                ctx.params[name] = ",".join(values)
            elif len({*values}) > 1:
                each = ", or put one after each --pipeline" if self.is_for_effects(name) else ""
                ctx.fail(f"{flag.opts[0]} takes one value, and was given several. Keep one{each}.")
        return rest

    def _occurrences(self, ctx: Any, args: list[str]) -> dict[TyperOption, list[tuple[str, str]]]:
        """Each flag's values, with the name of the pipeline that was given before each."""
        copies = [copy(each) for each in self.get_params(ctx) if each in self.params]
        collecting, flags = copy(self), {}
        collecting.params = copies
        for own, each in zip(self.params, collecting.params, strict=True):
            if isinstance(own, TyperOption) and not own.is_flag:
                flags[own.name], each.multiple = own, True
        values, _, order = collecting.make_parser(ctx).parse_args(list(args))
        given, pipeline = defaultdict(list), ""
        for name in (each.name for each in order if each.name in flags):
            value = values[name].pop(0)
            pipeline = _recipe_name(value) if name == "pipeline" else pipeline
            given[flags[name]].append((pipeline, value))
        return given


class Commands(typer.Typer):
    """A group, all of whose commands are of that kind."""

    def command(self, *args: Any, **options: Any) -> Callable[[Any], Any]:
        return super().command(*args, **{"cls": Command, **options})


def _recipe_name(given: str) -> str:
    from lensflow.system.bundled import names_a_file

    return Path(given).stem if names_a_file(given) else given.lower().replace("_", "-")
