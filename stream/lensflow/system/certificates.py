"""Which TLS servers are trusted: those that an authority vouches for, and those seen before."""

from __future__ import annotations

import hashlib
import json
import logging
import re
import shlex
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from filelock import FileLock

from lensflow.core.errors import CertificateError, ConfigError, OutputError, describe
from lensflow.system.files import default_state_folder, write_atomically, writing

log = logging.getLogger("lensflow")

_VERSION = 1
_AUTHORITY = "authority"  # in place of a fingerprint, for a server that was once verified
_LEGACY_SERVER_CONNECT = 4  # which `ssl` names only from Python 3.12

# By `host:port`: the fingerprint that is `trusted`, and the latest that was `refused`.
Servers = dict[str, dict[str, str]]


class CertificateMemory(Protocol):
    """Remembers each server's certificate. Every method blocks, and may raise CertificateError."""

    def recall(self, server: str) -> dict[str, str]:
        """The server's entry, which is empty if it is new."""

    def settle(self, server: str, known: dict[str, str], trusted: str) -> None:
        """Note what the server is trusted by, and withdraw any refused certificate from the page.

        Nothing changes if it is no longer trusted as in `known`.
        """

    def pin_or_refuse(self, server: str, fingerprint: str) -> None:
        """Remember a new server's certificate. Raises if another is remembered."""


_delegate: CertificateMemory | None = None


def delegate_to(memory: CertificateMemory) -> None:
    """Have this process ask that memory and no state folder, as a cluster's worker does."""
    global _delegate
    _delegate = memory


class CertificateStore:
    """`certificates.json` in the state folder, which processes share. Every method blocks."""

    def __init__(self, state_dir: Path | None) -> None:
        self.folder = (state_dir or default_state_folder()).absolute()
        self._path = self.folder / "certificates.json"

    def read(self) -> Servers:
        """A file that cannot be read raises, since forgetting would trust anyone."""
        try:
            content = json.loads(self._path.read_bytes())
            if content["version"] != _VERSION:
                raise CertificateError(f"{self._path} is of a later release. Upgrade lensflow.")
            return {
                server: {**entry, "trusted": str(entry["trusted"])}
                for server, entry in content["servers"].items()
            }
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise CertificateError(
                f"Cannot read {self._path}: {describe(error)}. Restore it, or delete it to "
                "trust the next certificate of each server."
            ) from None

    def accept(self, server: str, fingerprint: str) -> None:
        """Trust this certificate for `host:port`, in place of any other."""
        digits = fingerprint.replace(":", "").lower()
        if not re.fullmatch(r"[0-9a-f]{64}", digits):
            raise ConfigError("A fingerprint is the certificate's SHA-256: 64 hexadecimal digits.")
        if not re.fullmatch(r"(\[[\w:.%]+\]|[\w.\-]+):\d{1,5}", server):
            raise ConfigError("Give the server as HOST:PORT, with no login and no path.")
        with self.editing() as servers:
            servers[server.lower()] = {"trusted": digits}

    def recall(self, server: str) -> dict[str, str]:
        return self.read().get(server, {})

    def settle(self, server: str, known: dict[str, str], trusted: str) -> None:
        with suppress(OutputError), self.editing() as servers:
            if servers.get(server, {}).get("trusted") == known.get("trusted"):  # or it is newer
                servers[server] = {"trusted": trusted}

    def pin_or_refuse(self, server: str, fingerprint: str) -> None:
        try:
            with self.editing() as servers:
                is_new, entry = server not in servers, servers.setdefault(server, {})
                if entry.setdefault("trusted", fingerprint) != fingerprint:
                    entry["refused"] = fingerprint
        except OutputError as error:
            raise CertificateError(f"its certificate cannot be remembered. {error}") from None
        if is_new:
            log.info(
                "No authority vouches for %s. From now on it must show the same certificate, %s.",
                *(server, fingerprint),
            )
        if entry["trusted"] != fingerprint:
            verified = entry["trusted"] == _AUTHORITY
            change = "is no longer one that an authority vouches for" if verified else "has changed"
            command = ["lensflow", "trust", server, fingerprint, "--state-dir", str(self.folder)]
            raise CertificateError(
                f"its certificate {change}, so nothing was sent to it. Another machine may have "
                "taken its place. If you know why it changed, accept it with "
                f"`{shlex.join(command)}`."
            )

    @contextmanager
    def editing(self) -> Iterator[Servers]:
        with writing(self._path):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                servers = self.read()
                yield servers
                if servers != self.read():
                    text = json.dumps({"version": _VERSION, "servers": servers}, indent=2)
                    write_atomically(self._path, text.encode(), durable=True)


@dataclass(frozen=True, slots=True)
class Trust:
    """Makes TLS connections. With `ca_file`, that authority alone decides."""

    state_dir: Path | None = None
    ca_file: Path | None = None

    def connect(self, host: str, port: int, timeout: float) -> ssl.SSLSocket:
        """A connection to a trusted server. Raises CertificateError, or OSError."""
        host, memory = host.strip("[]").lower(), _delegate or CertificateStore(self.state_dir)
        server = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        known = memory.recall(server)

        def shake_hands(context: ssl.SSLContext) -> ssl.SSLSocket:
            with socket.create_connection((host, port), timeout) as plain:
                return context.wrap_socket(plain, server_hostname=host)

        def settle(trusted: str) -> None:
            if known != {"trusted": trusted}:
                memory.settle(server, known, trusted)

        if not self.ca_file and known.get("trusted", _AUTHORITY) != _AUTHORITY:
            connection = shake_hands(_unverified())
            if _fingerprint(connection) == known["trusted"]:
                settle(known["trusted"])
                return connection
            connection.close()
        verifying = self._verifying()
        try:
            connection = shake_hands(verifying)
        except ssl.SSLError as error:  # also from an old camera, which has only weak ciphers
            if self.ca_file:
                reason = getattr(error, "verify_message", error.reason or "no TLS").rstrip(".")
                raise CertificateError(
                    f"its certificate is not trusted: {reason}. Check 'ca_file'."
                ) from None
        else:
            settle(_AUTHORITY)
            return connection
        connection = shake_hands(_unverified())
        try:
            memory.pin_or_refuse(server, _fingerprint(connection))
        except BaseException:
            connection.close()
            raise
        return connection

    def _verifying(self) -> ssl.SSLContext:
        try:
            return _authorities(self.ca_file, self.ca_file and self.ca_file.stat().st_mtime_ns)
        except OSError:
            raise CertificateError(
                f"{self.ca_file} holds no certificate in PEM. Check 'ca_file'."
            ) from None


def _fingerprint(connection: ssl.SSLSocket) -> str:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()


@lru_cache(maxsize=16)
def _authorities(ca_file: Path | None, _changed_at: int | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the file may hold the camera's own
    context.set_ciphers("DEFAULT:!aNULL:@SECLEVEL=1" if ca_file else "DEFAULT:!aNULL:@SECLEVEL=2")
    context.load_verify_locations(ca_file or public_authorities())
    if not ca_file:
        context.load_default_certs()
    return context


def public_authorities() -> str:
    """The path of Mozilla's authorities. Python on macOS, and PyAV, may find no others."""
    import certifi

    return certifi.where()


def _unverified() -> ssl.SSLContext:
    """For a certificate that is known by its fingerprint. Its name and dates do not matter."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED  # cameras outlive protocols
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_ciphers("DEFAULT:!aNULL:@SECLEVEL=0")
    return context
