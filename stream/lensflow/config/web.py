"""The `web` section of the configuration."""

from __future__ import annotations

import ipaddress
import os
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, SecretStr, field_validator, model_validator

from lensflow.core.errors import ConfigError
from lensflow.schema.validation import Section
from lensflow.system.address import Address

TOKEN_VARIABLE, VIEW_TOKEN_VARIABLE = "LENSFLOW_WEB_TOKEN", "LENSFLOW_WEB_VIEW_TOKEN"
_SHORTEST_TOKEN = 12


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower().rstrip(".") == "localhost"


class WebSettings(Section):
    port: Annotated[int, Field(ge=1, le=65_535)] = 8080
    """The port to listen on."""
    host: Annotated[str, Field(pattern=r"^[\w.:%\-]+$")] = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""
    token: SecretStr | None = None
    """A secret of at least 12 characters. The default is `LENSFLOW_WEB_TOKEN`."""
    view_token: SecretStr | None = None
    """A second token, which can change nothing. The default is `LENSFLOW_WEB_VIEW_TOKEN`."""
    edit: bool = False
    """Let the web UI and the API change the cameras in the configuration file."""
    public_url: str | None = None
    """Where a phone reaches lensflow, for the links in alerts."""
    link_hours: Annotated[float, Field(gt=0, le=8760)] = 48
    """Hours for which those links work."""

    @field_validator("public_url")
    @classmethod
    def _a_base(cls, url: str) -> str:
        address = Address.parse(url, ("http", "https"))
        if address.username or address.password or {"?", "#"} & set(address.path):
            raise ValueError("give it with no login and no query, since every link begins with it")
        return f"{address.scheme}://{address.server}{address.path.rstrip('/')}"

    @model_validator(mode="wrap")
    @classmethod
    def _from_one_word(cls, value: Any, handler: Any) -> Any:
        """Accept the short forms `8080` and `0.0.0.0:8080`."""
        if isinstance(value, str | int):
            host, _, port = str(value).strip().rpartition(":")
            value = {"port": port, "host": host.strip("[]") or None}
        return handler(value)

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"

    def secret_token(self) -> str:
        """The access token, or "". Raises ConfigError if one is needed and missing."""
        token = _secret(self.token, TOKEN_VARIABLE)
        if len(token) < _SHORTEST_TOKEN and (token or not is_loopback(self.host)):
            fault = "The web token is too short" if token else f"Others can reach {self.host}"
            raise ConfigError(
                f"{fault}. Put a secret of at least {_SHORTEST_TOKEN} characters in "
                f"{TOKEN_VARIABLE}, or in web's 'token'."
            )
        return token

    def secret_view_token(self) -> str:
        """The view-only token, or "". Raises ConfigError if it would protect nothing."""
        token, full = _secret(self.view_token, VIEW_TOKEN_VARIABLE), self.secret_token()
        if token and (len(token) < _SHORTEST_TOKEN or full in ("", token)):
            raise ConfigError(
                f"The view-only token needs at least {_SHORTEST_TOKEN} characters, and a different "
                f"full token beside it, in {TOKEN_VARIABLE} or in web's 'token'."
            )
        return token


def _secret(written: SecretStr | None, variable: str) -> str:
    return (written.get_secret_value() if written else os.environ.get(variable, "")).strip()
