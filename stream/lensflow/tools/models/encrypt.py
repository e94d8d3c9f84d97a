"""`lensflow models encrypt`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lensflow.core.errors import ConfigError
from lensflow.inference import encryption
from lensflow.inference.openvino.graph import read_network
from lensflow.inference.weights import Weights, files_of
from lensflow.system.files import identity, prepare_file, write_atomically

_MAX_BYTES = 2**31 - 4096  # what AES-GCM takes in one piece


def encrypt(path: Path, output: Path | None, key_file: Path | None) -> None:
    key, output = encryption.read_key(key_file), output or path.with_name(f"{path.name}.enc")
    weights = Weights.at(path, key_file)
    if weights.decrypted:
        raise ConfigError(f"{path} is encrypted already. Name the original.")
    if weights.suffix not in (".onnx", ".xml"):
        raise ConfigError(
            f"Only ONNX and IR can be loaded from memory, and {path} is neither. "
            "Run 'lensflow models convert' on it first."
        )
    read_network(weights)
    files = files_of(path)
    if identity(output) in map(identity, (*files, key_file or path)):
        raise ConfigError(f"--output would overwrite its input, {output}. Choose another path.")
    if sum(file.stat().st_size for file in files) > _MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of 2 GB. Quantize it first.")
    parts = tuple(file.read_bytes() for file in files)
    if weights.suffix == ".onnx" and b"\n\x08location\x12" in parts[0]:
        raise ConfigError(
            f"{path} keeps its weights in another file, which would stay in the clear. "
            "Run 'lensflow models convert' on it first."
        )
    read_network(replace(weights, decrypted=parts))
    prepare_file(output)
    write_atomically(output, encryption.seal(weights.suffix, parts, key))
    print(f"Wrote {output}. The original is still there, and without the key nothing opens this.")
