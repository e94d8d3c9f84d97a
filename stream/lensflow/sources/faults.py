"""Error messages for camera faults."""

from __future__ import annotations

import av

from lensflow.core.errors import CertificateError, LoginError, SourceError, describe

NOT_VIDEO = "the answer is not a video stream. Check the address and the port."

_WRONG_PATH = "Check the path in its address, and that the stream is on."
_LOGINS = {
    401: "wrong username or password (401). Check the camera's login.",
    403: "this user may not watch (403). Check the username and password.",
}
_PATHS = {400: "the path was refused (400).", 404: "no stream at that path (404)."}
_STATUSES: dict[type[Exception], int] = {
    av.HTTPBadRequestError: 400,
    av.HTTPUnauthorizedError: 401,
    av.HTTPForbiddenError: 403,
    av.HTTPNotFoundError: 404,
}


def timeout_fault(timeout: float) -> SourceError:
    return SourceError(f"no video for {timeout:g} s. Check the camera and its connection.")


def http_fault(status: int) -> SourceError:
    """The error for an HTTP or RTSP status code."""
    if status in _LOGINS:
        return LoginError(_LOGINS[status])
    return SourceError(f"{_PATHS.get(status, f'it answered {status}.')} {_WRONG_PATH}")


def network_fault(error: Exception, timeout: float) -> SourceError:
    """Reword an error in connecting or reading, since FFmpeg's own text has the password."""
    if isinstance(error, CertificateError):
        return SourceError(str(error))
    if isinstance(error, av.ExitError | TimeoutError):
        return timeout_fault(timeout)
    if status := _STATUSES.get(type(error)):
        return http_fault(status)
    if isinstance(error, ConnectionRefusedError):
        return SourceError("connection refused. Check the host and port, and that it is on.")
    if isinstance(error, av.InvalidDataError):
        return SourceError(NOT_VIDEO)
    return SourceError(f"{describe(error)}. Check the host's name and the network.")
