"""Write docs/steps.md from the steps' own declarations.

python scripts/write_step_reference.py
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from pathlib import Path

from lensflow.config.shorthands import flag_names
from lensflow.core.registry import STEPS
from lensflow.schema.options import Parameter, parameters_of
from lensflow.steps.model_step import ModelStep

PAGE = Path(__file__).resolve().parent.parent / "docs/steps.md"
INTRODUCTION = """\
# Steps

<!-- Written by scripts/write_step_reference.py. Change the steps, and run that. -->

A [recipe](running.md#pipelines) lists steps in running order, each with its options. A step has to
come after one that gives what it needs. A step with a model also takes `model`, `weights` and
`device`.

An option that has a camera key can be set [under a camera](configuration.md#options-of-steps), or
by its flag, without a recipe of your own.
"""


def page() -> str:
    return "\n".join([INTRODUCTION, *(line for name in STEPS.built_in() for line in section(name))])


def section(name: str) -> Iterator[str]:
    step = STEPS.load(name)
    facts = [inspect.getdoc(step).partition("\n\n")[0]]
    if issubclass(step, ModelStep):
        facts.append(f"Its model is one for {step.model_type.job}.")
    if step.requires:
        facts.append(f"Needs: {', '.join(step.requires)}.")
    if step.provides:
        facts.append(f"Gives: {', '.join(step.provides)}.")
    yield from (f"## {name}", "", " ".join(facts), "")
    if parameters := parameters_of(step):
        yield from ("| option | default | meaning | also |", "|---|---|---|---|")
        yield from (row(key, parameter) for key, parameter in parameters.items())
        yield ""


def row(key: str, parameter: Parameter) -> str:
    option, default = parameter.option, parameter.default
    if default is ...:
        shown = "required"
    elif default in (None, ()):
        shown = ""
    elif isinstance(default, tuple):
        shown = f"[{', '.join(map(str, default))}]"
    else:
        shown = str(default).lower()
    also = ["camera key", *(f"`{flag}`" for flag in flag_names(key))] if option.shorthand else []
    return f"| `{key}` | {shown} | {option.help} | {', '.join(also)} |"


if __name__ == "__main__":
    PAGE.write_text(page())
