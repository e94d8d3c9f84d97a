"""What lensflow asks of a runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, TypeAlias

from numpy.typing import NDArray

from lensflow.core.errors import ConfigError
from lensflow.core.frame import Size

Tensor: TypeAlias = NDArray[Any]
Precision: TypeAlias = Literal["f32", "bf16", "f16"]
Layout: TypeAlias = Literal["NCHW", "NHWC"]
Colour: TypeAlias = Literal["RGB", "BGR", "LUMA"]

_OWN_OPTIONS = {"NUM_STREAMS", "INFERENCE_NUM_THREADS", "PERFORMANCE_HINT"}


@dataclass(frozen=True, slots=True, kw_only=True)
class PictureInput:
    """A network's image input. The engine is fed (1, height, width, 3) uint8 BGR, and converts."""

    size: Size
    layout: Layout
    colour: Colour
    mean: tuple[float, ...]  # of values in 0..255, in the network's channel order
    std: tuple[float, ...]
    made_for: Size | None = None  # the network's own size, where it is to be run at another
    any_size: bool = False  # `size` is only an example, at which the shapes are checked
    blank_channel: bool = False  # it has one channel more, for zeros, and takes any size
    name: str | None = None  # without one, inputs are taken in order
    values: tuple[int, ...] = ()  # the shape of an input that is no picture

    @classmethod
    def of_values(cls, shape: tuple[int, ...]) -> PictureInput:
        """An input of float32 values, which the network is given as they are."""
        return cls(size=(1, 1), layout="NHWC", colour="BGR", mean=(), std=(), values=shape)

    @property
    def channels(self) -> int:
        return 1 if self.colour == "LUMA" else 3

    def shape(self, width: int, height: int) -> tuple[int, ...]:
        """The network's own shape for a picture of this size."""
        if self.values:
            return self.values
        if self.layout == "NCHW":
            return 1, self.channels, height, width
        return 1, height, width, self.channels


@dataclass(frozen=True, slots=True)
class Levels:
    """Maps a network's output to 0..255: each channel's values, times `gain`, plus `offset`."""

    gain: tuple[float, ...]
    offset: tuple[float, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Output:
    """One of the network's outputs, and the shape that it must have; None is any length."""

    key: int | str  # its position or its name
    shape: tuple[int | None, ...]
    # (1, classes, h, w) scores that are as large as the input come as (1, h, w) uint8 labels.
    # Smaller ones come as they are, since enlarging them can wait until a mask is wanted.
    as_labels: bool = False
    # A picture in the first input's layout comes as (1, h, w, c) uint8, in the network's colours:
    # given a second swap of channels, OpenVINO loses the input's. One channel may
    # instead come as (1, h / n, w / n, n * n) cells, for n of 2 or 4: NumPy lays them out faster.
    as_picture: Levels | None = None
    channels_last: bool = False  # (1, h, w, classes), which comes as if it were the usual way round
    ones_vary: bool = False  # it may have more or fewer axes of length 1
    any_scale: bool = False  # 8-bit values will do as they are: classes, or scores to be ranked


@dataclass(frozen=True, slots=True, kw_only=True)
class Contract:
    """The tensors that a model expects of its weights."""

    model: str
    inputs: tuple[PictureInput, ...]
    outputs: tuple[Output, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """The device on which a model runs, and the runtime's settings."""

    device: str = "CPU"
    precision: Precision | None = None  # None leaves it to the device
    performance: str = "LATENCY"
    streams: int | None = None
    threads: int | None = None
    options: tuple[tuple[str, str], ...] = ()  # the runtime's own
    key_file: Path | None = None

    @property
    def is_left_to_us(self) -> bool:
        """Whether lensflow may choose the streams and threads that are not given."""
        overruled = _OWN_OPTIONS.intersection(key for key, _ in self.options)
        return self.device == "CPU" and self.performance == "LATENCY" and not overruled


class InferQueue(Protocol):
    """Runs one stream's inference requests. Use it from one event loop."""

    async def infer(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Wait for a free request and run it. Tensors are in the Contract's order."""

    async def close(self) -> None:
        """Wait for running requests."""


@dataclass(frozen=True, slots=True)
class Device:
    """An inference device, as `lensflow devices` lists it."""

    name: str
    description: str
    precisions: tuple[str, ...] = ()


class Engine(ABC):
    """A model, compiled once, that any number of streams share.

    It is made from Weights, a Contract, a Target and a folder for its cache, or None. That may
    take seconds, so it is never done on the event loop.
    """

    suffixes: ClassVar[tuple[str, ...]] = ()  # of the files that it reads; empty for all
    exclusive: ClassVar[bool] = False  # no other engine reads them, so they choose this one
    reshapes: ClassVar[bool] = False  # it can run a network at another size than its own
    compiles_quickly: ClassVar[bool] = False  # so only the built-in models are worth caching

    device: str  # as really in use
    precision: str

    @classmethod
    def check_device(cls, device: str) -> None:
        """Raise ConfigError if there can be no such device."""
        family, _, number = device.partition(".")
        if number and not (number.isdecimal() and int(number) < 256):
            raise ConfigError(
                f"There is no device '{device}'. Write it as {family}, or {family}.0."
            )

    @classmethod
    def devices(cls) -> list[Device]:
        """List the devices that its runtime offers on this machine."""
        return []

    @abstractmethod
    def open_queue(self, num_requests: int) -> InferQueue: ...
