"""Encrypted model files. The format, version 1:

    "LFMODEL\\0"   version (1 byte)   salt (16)   key check (16)   nonce (12)   AES-256-GCM

scrypt (N 2**15, r 8, p 1) turns the user's key and the salt into the cipher's key and the check.
All that stands before the ciphertext is authenticated with it. The plaintext is a line of JSON,
`{"suffix": ..., "sizes": [...]}`, and then the model's files, one after another.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from lensflow.core.errors import ConfigError, describe
from lensflow.system.extras import extra

MAGIC = b"LFMODEL\0"
KEY_VARIABLE = "LENSFLOW_MODEL_KEY"

_VERSION = 1
_SALT, _CHECK, _NONCE = slice(9, 25), slice(25, 41), slice(41, 53)
_SHORTEST_KEY, _LONGEST_KEY = 16, 4096


def read_key(file: Path | None) -> bytes:
    """Read the model key from a file or the environment.

    Text is the same key however it was typed or saved. Other bytes stay as they are.
    """
    named = os.environ.get(f"{KEY_VARIABLE}_FILE")
    file = file or (Path(named) if named else None)
    try:
        if file:
            with file.open("rb") as opened:
                key = opened.read(_LONGEST_KEY + 1)
        else:
            key = os.fsencode(os.environ.get(KEY_VARIABLE, ""))
    except OSError as error:
        # Not its name, in case that is the key itself, given in the wrong place.
        raise ConfigError(f"Cannot read the key file: {describe(error)}. Check its path.") from None
    with suppress(UnicodeError):
        text = key.decode("utf-16" if key.startswith(b"\xff\xfe") else "utf-8-sig").strip()
        key = text.encode() if text.isprintable() else key
    if not _SHORTEST_KEY <= len(key) <= _LONGEST_KEY:
        raise ConfigError(
            f"An encrypted model needs a key of {_SHORTEST_KEY} to {_LONGEST_KEY} characters. "
            f"Put it in {KEY_VARIABLE}, or in a file that --key-file names."
        )
    return key


def seal(suffix: str, parts: Sequence[bytes], key: bytes) -> bytes:
    """Encrypt a model's files into the format above."""
    salt, nonce = os.urandom(16), os.urandom(12)
    cipher, check = _derive(key, salt)
    head = MAGIC + bytes([_VERSION]) + salt + check + nonce
    index = json.dumps({"suffix": suffix, "sizes": [len(part) for part in parts]}).encode()
    sealed: bytes = head + cipher.encrypt(nonce, b"".join([index, b"\n", *parts]), head)
    return sealed


def unseal(path: Path, key: bytes) -> tuple[str, list[bytes]]:
    """Decrypt a model, in memory only, and return its suffix and its files."""
    content = path.read_bytes()
    damaged = ConfigError(
        f"{path} has been changed or cut short since it was encrypted. Copy it again."
    )
    if not content.startswith(MAGIC) or len(content) <= _NONCE.stop:
        raise damaged
    if content[len(MAGIC)] != _VERSION:
        raise ConfigError(
            f"{path} is in version {content[len(MAGIC)]} of the encrypted format, or is damaged. "
            f"This lensflow reads version {_VERSION}: upgrade it."
        )
    cipher, check = _derive(key, content[_SALT])
    if not hmac.compare_digest(check, content[_CHECK]):
        raise ConfigError(
            f"That is not the key of {path}, or its first bytes have been changed. "
            f"Check {KEY_VARIABLE}, or the key file."
        )
    from cryptography.exceptions import InvalidTag

    try:
        plain = cipher.decrypt(content[_NONCE], content[_NONCE.stop :], content[: _NONCE.stop])
    except InvalidTag:
        raise damaged from None
    start = plain.index(b"\n") + 1
    index = json.loads(plain[:start])
    edges = accumulate(index["sizes"], initial=start)
    return index["suffix"], [plain[begin:end] for begin, end in pairwise(edges)]


def _derive(key: bytes, salt: bytes) -> tuple[Any, bytes]:
    ciphers = extra("cryptography.hazmat.primitives.ciphers.aead", "An encrypted model", "encrypt")
    secret = hashlib.scrypt(key, salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=48)
    return ciphers.AESGCM(secret[:32]), secret[32:]
