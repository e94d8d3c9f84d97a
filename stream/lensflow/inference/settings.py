"""The keys that say where and how a model runs. A recipe and a camera both have them."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from lensflow.inference.engine import Precision, Target
from lensflow.schema.validation import Section, Upper, UserPath, also_spelt

Device = Annotated[str, Upper]


class InferenceSettings(Section):
    """The device, precision and parallelism with which a model runs."""

    device: Device = "CPU"
    precision: Annotated[Precision, also_spelt({"fp32": "f32", "fp16": "f16"})] | None = None
    performance: Annotated[Literal["LATENCY", "THROUGHPUT"], Upper] = "LATENCY"
    streams: Annotated[int, Field(ge=1, le=256)] | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    num_requests: Annotated[int, Field(ge=1, le=32)] = 2
    engine_options: dict[str, str | int | bool] = Field(default_factory=dict)
    key_file: UserPath | None = None

    def target(self) -> Target:
        return Target(
            device=self.device,
            precision=self.precision,
            performance=self.performance,
            streams=self.streams,
            threads=self.threads,
            options=tuple((key, str(value)) for key, value in self.engine_options.items()),
            key_file=self.key_file,
        )
