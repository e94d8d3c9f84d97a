"""The `describe` section of the configuration."""

from __future__ import annotations

import os
from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator

from lensflow.core.errors import ConfigError
from lensflow.schema.validation import Lower, Names, Section
from lensflow.system.address import Address

KEY_VARIABLE = "LENSFLOW_DESCRIBE_KEY"
_SCHEMES = ("http", "https")


class DescribeSettings(Section):
    url: SecretStr
    """The base URL of an OpenAI-compatible endpoint, which often ends in `/v1`."""
    model: Annotated[str, Field(min_length=1)]
    """A model that accepts images."""
    key: SecretStr | None = None
    """The API key. The default is `LENSFLOW_DESCRIBE_KEY`. A local server may need none."""
    prompt: str = "Say in one short sentence what is happening in this picture from a camera."
    """What to ask."""
    timeout: Annotated[float, Field(gt=0, le=600)] = 120
    """Seconds to wait for an answer. A model on a CPU may need a minute."""
    when: Annotated[Literal["new", "end", "alert"], Lower] = "new"
    """The event to describe. `end` has the best snapshot, and `alert` asks least often."""
    labels: Names = ()
    """Only objects with these labels."""
    cameras: Names = ()
    """Only these cameras."""

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: SecretStr) -> SecretStr:
        Address.parse(url.get_secret_value(), _SCHEMES)
        return url

    @property
    def address(self) -> Address:
        return Address.parse(self.url.get_secret_value(), _SCHEMES)

    @property
    def endpoint(self) -> str:
        """People paste the base URL with or without its last slash, or the whole endpoint."""
        address = self.address
        path, mark, query = address.path.partition("?")
        base = path.rstrip("/").removesuffix("/chat/completions")
        return f"{address.scheme}://{address.server}{base}/chat/completions{mark}{query}"

    def secret_key(self) -> str:
        key = self.key.get_secret_value() if self.key else os.environ.get(KEY_VARIABLE, "")
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ConfigError("The key for descriptions has a stray character. Copy it again.")
        return key
