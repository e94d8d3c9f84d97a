"""The `mqtt` section of the configuration."""

from __future__ import annotations

import ssl
from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from lensflow.core.errors import ConfigError, describe
from lensflow.core.records import Record
from lensflow.events.filters import EventFilter
from lensflow.events.templates import Payload, Topic
from lensflow.schema.validation import Section, UserPath
from lensflow.system.address import Address
from lensflow.system.names import safe_name

_PORTS = {"mqtt": 1883, "mqtts": 8883}


class MessageSettings(EventFilter):
    topic: Topic
    """The whole topic, as a template. It does not get the `prefix`."""
    payload: Payload = None
    """Text, or a mapping or list that is sent as JSON. The default is the event itself."""
    retain: bool = False
    """Have the broker keep the latest one."""


class MqttSettings(Section):
    url: SecretStr
    """`mqtt://host[:1883]` or `mqtts://host[:8883]`."""
    username: str | None = None
    """The login."""
    password: SecretStr | None = None
    """Without a username it is sent with an empty one, and left out if the broker rejects that."""
    ca_file: UserPath | None = None
    """The CA certificate to verify the broker with. The default is the system's."""
    cert_file: UserPath | None = None
    """A client certificate, in PEM."""
    key_file: UserPath | None = None
    """Its private key, in PEM."""
    prefix: str = "lensflow"
    """The first part of every topic. Give each process its own."""
    results: bool = False
    """Publish the record of every frame."""
    stats_interval: Annotated[float, Field(ge=0.1, le=86_400)] = 10
    """Seconds between statistics."""
    picture_interval: Annotated[float, Field(ge=0, le=86_400)] = 30
    """Seconds between a camera's images. With 0, or `snapshot_megabytes: 0`, none is sent."""
    outbox_events: Annotated[int, Field(ge=1)] = 100_000
    """The most events that may wait for the broker."""
    discovery: bool = True
    """Publish Home Assistant's discovery messages."""
    discovery_prefix: str = "homeassistant"
    """Home Assistant's discovery prefix."""
    messages: dict[str, MessageSettings] = Field(default_factory=dict)
    """[Your own topics and payloads](../templates.md), by name."""

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: SecretStr) -> SecretStr:
        Address.parse(url.get_secret_value(), _PORTS)
        return url

    @field_validator("prefix", "discovery_prefix")
    @classmethod
    def _a_topic(cls, prefix: str) -> str:
        prefix = prefix.strip("/")
        if prefix.startswith("$") or any(part != safe_name(part) for part in prefix.split("/")):
            raise ValueError("write it as 'lensflow' or 'home/cameras', without + # or a leading $")
        return prefix

    @property
    def address(self) -> Address:
        password = self.password.get_secret_value() if self.password else None
        return Address.parse(self.url.get_secret_value(), _PORTS).with_login(
            self.username, password
        )

    @property
    def port(self) -> int:
        return self.address.port or _PORTS[self.address.scheme]

    @property
    def identity(self) -> str:
        """The broker and the prefix, which only one process may use."""
        return f"{self.address.host.lower()}:{self.port}/{self.prefix}"

    @property
    def birth_topic(self) -> str:
        """Home Assistant says `online` here when it has started."""
        return f"{self.discovery_prefix}/status"

    def has_a_message_for(self, event: Record) -> bool:
        return any(message.wants(event) for message in self.messages.values())

    def tls_context(self) -> ssl.SSLContext | None:
        if self.address.scheme != "mqtts":
            if self.ca_file or self.cert_file:
                raise ConfigError("mqtt has certificates but a plain address. Use mqtts://.")
            return None
        reading = self.ca_file
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if reading := self.cert_file:
                context.load_cert_chain(reading, self.key_file, password=lambda: "")
        except OSError as error:
            raise ConfigError(
                f"Cannot load {reading}: {describe(error)}. Give PEM files, with an unlocked key."
            ) from error
        return context
