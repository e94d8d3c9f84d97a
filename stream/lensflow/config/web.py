"""The `web` section of the configuration."""

from __future__ import annotations

import ipaddress
import os
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, SecretStr, model_validator

from lensflow.core.errors import ConfigError
from lensflow.schema.validation import Section

TOKEN_VARIABLE = "LENSFLOW_WEB_TOKEN"
_SHORTEST_TOKEN = 12


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower().rstrip(".") == "localhost"


class WebSettings(Section):
    port: Annotated[int, Field(ge=1, le=65_535)] = 8080
    host: Annotated[str, Field(pattern=r"^[\w.:%\-]+$")] = "127.0.0.1"
    token: SecretStr | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _from_one_word(cls, value: Any, handler: Any) -> Any:
        """`8080`, or `0.0.0.0:8080`."""
        if isinstance(value, str | int):
            host, _, port = str(value).strip().rpartition(":")
            value = {"port": port, "host": host.strip("[]") or None}
        return handler(value)

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"

    def secret_token(self) -> str:
        """Empty if none is asked for. Raises ConfigError where one has to be."""
        token = self.token.get_secret_value() if self.token else os.environ.get(TOKEN_VARIABLE, "")
        token = token.strip()
        if len(token) < _SHORTEST_TOKEN and (token or not is_loopback(self.host)):
            fault = "The web token is too short" if token else f"Others can reach {self.host}"
            raise ConfigError(
                f"{fault}. Put a secret of at least {_SHORTEST_TOKEN} characters in "
                f"{TOKEN_VARIABLE}, or in web's 'token'."
            )
        return token
