"""Joining a Ray cluster, and what is known of its nodes."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lensflow.core.errors import ConfigError, LensflowError, describe
from lensflow.system.address import Address
from lensflow.system.extras import extra

_USUAL_PORT = 6379


def ray() -> Any:
    return extra("ray", "--cluster", "cluster")


def connect(address: str) -> None:
    """Join the cluster at `auto`, or at the head's `host:port`. This never starts one."""
    library, address = ray(), address.strip()
    if library.is_initialized():
        return
    if address != "auto":
        try:
            head = Address.parse(f"head://{address}", ["head"])
        except ValueError:
            raise ConfigError("Give --cluster 'auto', or the head's HOST:PORT.") from None
        address = f"{head.host}:{head.port or _USUAL_PORT}"
        try:  # Ray would go on trying for minutes
            socket.create_connection((head.host.strip("[]"), head.port or _USUAL_PORT), 5).close()
        except OSError as error:
            raise LensflowError(
                f"Cannot reach the Ray cluster at {address}: {describe(error)}. "
                "Start it with 'ray start --head'."
            ) from None
    try:
        # Workers send their own log, with the secrets taken out.
        library.init(
            address, namespace="lensflow", log_to_driver=False, logging_level=logging.ERROR
        )
    except Exception as error:
        raise LensflowError(
            f"Cannot join the Ray cluster: {describe(error)[:300].rstrip('.')}. Run lensflow on "
            "one of its nodes, with the same Python, Ray and token."
        ) from error


@dataclass(frozen=True, slots=True)
class Node:
    cores: float
    labels: Mapping[str, str]

    def has(self, labels: Mapping[str, str]) -> bool:
        return labels.items() <= self.labels.items()


def nodes() -> list[Node]:
    """The cluster's living nodes. It blocks."""
    alive = (node for node in ray().nodes() if node["Alive"])
    return [Node(node["Resources"].get("CPU", 0), node.get("Labels") or {}) for node in alive]


def has_token() -> bool:
    """Whether Ray's authentication is on in this process."""
    return os.environ.get("RAY_AUTH_MODE", "").lower() == "token"


def has_other_machines() -> bool:
    """Whether a living node has another address than this one's. It blocks."""
    return len({node["NodeManagerAddress"] for node in ray().nodes() if node["Alive"]}) > 1


def own_node() -> str:
    """This node's name: its label `name`, or else its host name."""
    labels = ray().get_runtime_context().get_node_labels()
    return str(labels.get("name") or socket.gethostname())
