"""Reads the face of average shape and size that comes with Google's blendshape model."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np

from lensflow.core.errors import ConfigError
from lensflow.models.manifest import Manifest
from lensflow.models.store import fetch_weights
from lensflow.vision.head_transform import CanonicalFace

_VARINT, _BYTES, _FLOAT = 0, 2, 5  # protobuf's wire types
_MESH, _BASIS, _VERTICES, _NUMBER, _WEIGHT = 1, 2, 3, 1, 2  # the numbers of its fields


def canonical_face(manifest: Manifest) -> CanonicalFace:
    """Read it from the manifest's second file, which is a protobuf message."""
    path = fetch_weights(manifest).with_name(manifest.files[1].name)
    try:
        message = _fields(path.read_bytes())
        vertices = np.reshape(_fields(message[_MESH][0])[_VERTICES], (-1, 5))  # x, y, z, u, v
        basis = [_fields(each) for each in message[_BASIS]]
        numbers = np.array([each[_NUMBER][0] for each in basis])
        weights = np.array([each[_WEIGHT][0] for each in basis])
        return CanonicalFace(numbers, vertices[numbers, :3], weights / weights.sum())
    except (LookupError, TypeError, ValueError, struct.error) as error:
        raise ConfigError(f"{path} is damaged. Delete it, to have it fetched again.") from error


def _fields(message: bytes) -> dict[int, list[Any]]:
    stream, fields = BytesIO(message), defaultdict(list)

    def varint() -> int:
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * varint()

    readers: dict[int, Callable[[], Any]] = {
        _VARINT: varint,
        _BYTES: lambda: stream.read(varint()),
        _FLOAT: lambda: struct.unpack("<f", stream.read(4))[0],
    }
    while stream.tell() < len(message):
        number, kind = divmod(varint(), 8)
        fields[number].append(readers[kind]())
    return fields
