"""Turns a site's examples into the features that its cameras compare with."""

from __future__ import annotations

from collections.abc import Sequence

from lensflow.config.implied_steps import teachable_steps
from lensflow.core.errors import ConfigError, DownloadError, LensflowError
from lensflow.core.known import Example, Known
from lensflow.inference.engine import Target
from lensflow.models.loading import Loader, load_model
from lensflow.models.manifest import load_manifest
from lensflow.runtime.background import run_blocking
from lensflow.steps.recognition.teachable import Teachable


class Learner:
    """Reads each picture once, and blocks while it does. Features are kept in memory only."""

    def __init__(self) -> None:
        self._learnt: dict[Example, Example | str] = {}  # or why it cannot be

    def learn(self, listed: Known) -> Known:
        """The examples with their features. Those that will not do move to the `faults`."""
        learnt = {each: self._learnt[each] for each in listed.examples if each in self._learnt}
        faults = dict(listed.faults)
        for step_type in teachable_steps().values():
            new = [each for each in listed.of(step_type.learns) if each not in learnt]
            try:
                learnt |= zip(new, _learn_all(step_type, new), strict=True)
            except DownloadError as error:  # they are tried again the next time
                faults |= {each.path: str(error) for each in new}
        self._learnt = learnt
        faults |= {each.path: why for each, why in learnt.items() if isinstance(why, str)}
        outcomes = map(learnt.get, listed.examples)
        return Known(tuple(each for each in outcomes if isinstance(each, Example)), faults)


def check_example(example: Example) -> None:
    """Raise ConfigError if nothing can be learnt from it."""
    for fault in Learner().learn(Known((example,))).faults.values():
        raise ConfigError(fault)


def _learn_all(step_type: type[Teachable], examples: Sequence[Example]) -> list[Example | str]:
    if not examples or step_type.learn is Teachable.learn:  # which needs no model
        return list(examples)
    loader, names = Loader(), (step_type.usual_model, *step_type.more_models({}))
    models = (load_model(load_manifest(name)) for name in names)
    step = step_type(*(loader.runner(model, None, Target(), 1) for model in models))

    async def learn_each() -> list[Example | str]:
        outcomes: list[Example | str] = []
        try:
            for example in examples:
                try:
                    outcomes.append(await step.learn(example))
                except LensflowError as error:
                    outcomes.append(str(error))
        finally:
            await step.close()
        return outcomes

    return run_blocking(learn_each())
