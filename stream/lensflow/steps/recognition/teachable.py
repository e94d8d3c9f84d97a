"""A step that a user teaches by example."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from lensflow.core.known import Example, ExampleKind
from lensflow.core.step import Step


class Teachable(Step):
    """A camera is given the step once the site has an example of its kind.

    The site learns the examples, with an instance of its own. A camera's instance finds them in
    `context.known()`, which may give another value at any frame.
    """

    learns: ClassVar[ExampleKind]
    usual_model: ClassVar[str]
    auxiliary = True

    @classmethod
    def options_for(cls, examples: Sequence[Example]) -> Mapping[str, Any]:
        """Its options on a camera with those examples. A change of these restarts the camera."""
        return {}

    async def learn(self, example: Example) -> Example:
        """The example with its `features`. Raises a LensflowError that names its fault."""
        return example
