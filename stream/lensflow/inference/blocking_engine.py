"""The simplest way to add an engine: a runtime with one call that blocks."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from lensflow.core.errors import ConfigError, LensflowError, describe
from lensflow.inference import shapes
from lensflow.inference.engine import Contract, Engine, Target, Tensor
from lensflow.inference.tensor_formats import (
    all_from_network,
    blank_inputs,
    to_network,
)
from lensflow.inference.threaded import ThreadedQueue
from lensflow.inference.weights import Weights


class BlockingEngine(Engine):
    """An engine whose subclass only loads a file and runs tensors.

    lensflow normalises the inputs as the manifest says, checks the outputs' shapes, and keeps
    `num_requests` calls of `run` under way for each camera, each on a thread of its own.
    """

    precision = "f32"

    def __init__(
        self, weights: Weights, contract: Contract, target: Target, cache_folder: Path | None
    ) -> None:
        if weights.decrypted:
            raise ConfigError(f"{target.device} cannot run an encrypted model. Use the original.")
        self.device, self._contract = target.device, contract
        try:
            self.load(weights.path, dict(target.options))
            first = self._run_prepared(blank_inputs(contract.inputs))
        except LensflowError:
            raise
        except Exception as error:
            raise ConfigError(
                f"{target.device} cannot run {weights}: {describe(error)}. Check the file."
            ) from error
        with shapes.reporting_mismatch(weights, contract):
            names = list(first)
            self._names = [names[shapes.output_position(names, o)] for o in contract.outputs]
            shapes.check_first_run([first[name] for name in self._names], contract)

    @abstractmethod
    def load(self, path: Path, options: Mapping[str, str]) -> None:
        """Read the model. `options` are the user's `engine_options`."""

    @abstractmethod
    def run(self, inputs: Sequence[Tensor]) -> Mapping[str, Tensor]:
        """Infer from float32 tensors in the network's layout. Returns its outputs by name."""

    def open_queue(self, num_requests: int) -> ThreadedQueue:
        return ThreadedQueue(self._infer, num_requests, self._contract.model)

    def _infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        outputs = self._run_prepared(tensors)
        return all_from_network([outputs[name] for name in self._names], self._contract)

    def _run_prepared(self, tensors: Sequence[Tensor]) -> Mapping[str, Tensor]:
        pairs = zip(tensors, self._contract.inputs, strict=True)
        return self.run([to_network(tensor, picture) for tensor, picture in pairs])
