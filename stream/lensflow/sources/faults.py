"""Error messages for camera faults."""

from __future__ import annotations

import av

from lensflow.core.errors import LoginError, SourceError, describe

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


def network_fault(
    error: av.FFmpegError, timeout: float, *, checks_certificate: bool
) -> SourceError:
    """Reword FFmpeg's error as a SourceError, since its own text has the password."""
    if isinstance(error, av.ExitError | TimeoutError):
        return timeout_fault(timeout)
    if status := _STATUSES.get(type(error)):
        return http_fault(status)
    if isinstance(error, ConnectionRefusedError):
        return SourceError("connection refused. Check the host and port, and that it is on.")
    if isinstance(error, av.InvalidDataError):
        return SourceError(NOT_VIDEO)
    certificate = ", its certificate" if checks_certificate else ""
    return SourceError(f"{describe(error)}. Check the host's name{certificate} and the network.")
