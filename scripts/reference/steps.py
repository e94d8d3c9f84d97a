"""The pipelines and the steps, from their own declarations."""

import inspect
from collections.abc import Iterator

from lensflow.config.recipe import load_recipe
from lensflow.config.shorthands import flag_names
from lensflow.schema.options import parameters_of
from lensflow.steps.model_step import ModelStep
from lensflow.system.bundled import bundled_names
from lensflow.system.registry import STEPS
from reference.markdown import shown, table


def pipelines() -> Iterator[str]:
    yield "Choose one with `--pipeline NAME`, or [write your own](../pipelines.md#write-your-own)."
    rows = []
    for recipe in map(load_recipe, bundled_names("pipelines")):
        link = f"[`{recipe.name}`](../../pipelines/{recipe.name}.yaml)"
        main = recipe.main.choice.model if recipe.main else None
        names = ", ".join(f"[{step.name}](steps.md#{step.name})" for step in recipe.steps)
        rows.append((link, recipe.file.description, names, shown(main)))
    yield table(("pipeline", "what it does", "steps", "main model"), rows)


def steps() -> Iterator[str]:
    yield (
        "A [recipe](../pipelines.md#write-your-own) lists steps in running order. Each has to come "
        "after one that gives what it needs. A step with a model also takes `model`, `weights` and "
        "`device`. An option marked as a camera key can be set "
        "[without a recipe of your own](../configuration.md#set-the-options-of-steps)."
    )
    for name in STEPS.built_in():
        step = STEPS.load(name)
        facts = [" ".join(inspect.getdoc(step).partition("\n\n")[0].split())]
        if issubclass(step, ModelStep):
            facts.append(f"Its model is one for {step.model_type.job}.")
        if step.requires:
            facts.append(f"Needs: {', '.join(step.requires)}.")
        if step.provides:
            facts.append(f"Gives: {', '.join(step.provides)}.")
        yield from (f"## {name}", " ".join(facts))
        rows = []
        for key, parameter in parameters_of(step).items():
            option = parameter.option
            also = ["camera key", *map(shown, flag_names(key))] if option.shorthand else []
            rows.append((shown(key), shown(parameter.default), option.help, ", ".join(also)))
        if rows:
            yield table(("option", "default", "meaning", "also"), rows)
