"""A user's function, as a step."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TypeAlias

from lensflow.core.errors import LensflowError, describe
from lensflow.core.result import Result
from lensflow.core.step import BlockingStep
from lensflow.system.functions import awaited, name_of

StepFunction: TypeAlias = Callable[[Result], Result | Awaitable[Result]]


class FunctionStep(BlockingStep):
    """Calls a plain function on the step's thread, and an async one's body on the event loop."""

    provides = ("objects",)  # for all that we know

    def __init__(self, function: StepFunction) -> None:
        self.name = name_of(function)
        self._function = function

    def apply(self, result: Result) -> Result:
        return self._function(result)  # type: ignore[return-value]

    async def process(self, result: Result) -> Result:
        returned = await awaited(await super().process(result))
        if not isinstance(returned, Result):
            found = type(returned).__name__
            raise LensflowError(f"The step '{self.name}' returned {found}. Return a Result.")
        return returned


class PluginStep(FunctionStep):
    """A function that a factory made for one camera, so that nobody else is there to close it."""

    async def close(self) -> None:
        try:
            await awaited(await self._finish_with(getattr(self._function, "close", self.finish)))
        except Exception as error:
            raise LensflowError(
                f"The step '{self.name}' failed to close: {describe(error)}. Check what it wrote."
            ) from error
