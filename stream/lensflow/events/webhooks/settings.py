"""One of the configuration's `webhooks`."""

from __future__ import annotations

import base64
import re
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, field_validator, model_validator

from lensflow.core.records import Record
from lensflow.events.filters import EventFilter
from lensflow.events.templates import Payload
from lensflow.events.webhooks.messages import as_alert
from lensflow.schema.validation import Lower
from lensflow.system.address import Address

_SCHEMES = ("http", "https")
_ENCODED = "whsec_"  # how Standard Webhooks writes a secret
_BASE64 = re.compile(r"(?=.)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?")
_STALE_ON_A_PHONE = 300  # seconds


class WebhookSettings(EventFilter):
    url: SecretStr
    """It may include a login. Redirects are not followed, and `HTTP(S)_PROXY` is obeyed."""
    format: Annotated[Literal["json", "ntfy"], Lower] = "json"
    """`json` posts the event itself, and `ntfy` a notification to a topic's URL."""
    secret: SecretStr | None = None
    """Signs each request, as Standard Webhooks does. Write it in Base64."""
    token: SecretStr | None = None
    """Sent as `Authorization: Bearer`, as a private ntfy topic needs."""
    payload: Payload = None
    """A [template](../templates.md) for the body, or for `ntfy` the notification's text."""
    timeout: Annotated[float, Field(gt=0, le=600)] = 15
    """Seconds to wait for an answer."""
    stale_after: Annotated[float, Field(ge=0)] | None = None
    """Seconds after which held-up events give way to fresh ones, and become one summary. With 0 they never do. The default is 300 for `ntfy`, and otherwise 0."""  # noqa: E501

    @model_validator(mode="wrap")
    @classmethod
    def _from_a_url(cls, value: Any, handler: Any) -> Any:
        return handler({"url": value} if isinstance(value, str) else value)

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: SecretStr) -> SecretStr:
        Address.parse(url.get_secret_value(), _SCHEMES)
        return url

    @field_validator("secret")
    @classmethod
    def _a_key(cls, secret: SecretStr) -> SecretStr:
        _keys_in(secret)
        return secret

    @field_validator("token")
    @classmethod
    def _fit_for_a_header(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value().strip()
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it has a stray character. Copy it again")
        return SecretStr(text)

    @property
    def address(self) -> Address:
        return Address.parse(self.url.get_secret_value(), _SCHEMES)

    @property
    def signing_keys(self) -> list[bytes]:
        return _keys_in(self.secret) if self.secret else []

    @property
    def has_a_text_secret(self) -> bool:
        text = self.secret.get_secret_value().strip() if self.secret else ""
        return bool(text) and not (text.startswith(_ENCODED) or _BASE64.fullmatch(text))

    @property
    def stale_seconds(self) -> float:
        usual = _STALE_ON_A_PHONE if self.format == "ntfy" else 0
        return usual if self.stale_after is None else self.stale_after

    def wants(self, event: Record) -> bool:
        """A notification is also replaced when its alert's description comes."""
        return super().wants(event) or (self.format == "ntfy" and super().wants(as_alert(event)))


def _keys_in(secret: SecretStr) -> list[bytes]:
    """Standard Webhooks' libraries decode a secret that lacks its prefix too.

    Other receivers take such a secret as text, so a request is signed in both ways.
    """
    text = secret.get_secret_value().strip()
    encoded = text.removeprefix(_ENCODED)
    keys = [base64.b64decode(encoded + "==")] if _BASE64.fullmatch(encoded) else []
    if encoded == text:
        return [*keys, text.encode(errors="surrogateescape")]
    if not keys:
        raise ValueError(f"what follows {_ENCODED} is not Base64. Copy it again")
    return keys
