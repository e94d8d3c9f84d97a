from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensflow.core.errors import describe, without_secrets
from lensflow.system.address import SOCKET_SCHEMES, Address

PASTED = ["p@ss#9&x", "a/b?c", "with space", "100%", "a:b", "[x]+y", "pä߷", "@@", "it's"]


@pytest.mark.parametrize("password", PASTED)
@pytest.mark.parametrize("escape", [str, lambda text: quote(text, safe="")])
def test_a_password_is_read_whether_escaped_or_pasted(password, escape):
    address = Address.parse(f"rtsp://me:{escape(password)}@cam.local:8554/a?b=1", ["rtsp"])
    assert (address.username, address.password) == ("me", password)
    assert (address.server, address.path) == ("cam.local:8554", "/a?b=1")
    assert password not in repr(address)


def test_an_at_sign_in_the_path_is_no_login():
    address = Address.parse("RTSP://cam/a@b", ["rtsp"])
    assert (address.username, address.secret_url()) == (None, "rtsp://cam/a@b")


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_password_survives_the_address(password):
    url = Address.parse("rtsp://host/path", ["rtsp"]).with_login("me", password).secret_url()
    assert (unquote(urlsplit(url).password), urlsplit(url).hostname) == (password, "host")


@pytest.mark.parametrize(
    "text",
    [
        "ftp://me:secret@x/",
        "rtsp://me:secret@",
        "rtsp://h:99999/secret",
        "rtsp://me:1234/secret@host/x",
        "rtsp://me:secret@[::1]/x?u=a@b",
    ],
)
def test_a_wrong_address_is_not_quoted(text):
    with pytest.raises(ValueError, match="the address") as raised:
        Address.parse(text, ["rtsp"])
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "Failed: 'rtsp://me:a secret@x@host/path'",
        "no file rtsp:/me:secret@host/path",
        "no file me:secret@host",
        "http://host/video?user=me&password=secret",
    ],
)
def test_messages_lose_passwords(text):
    assert "secret" not in without_secrets(text) + describe(RuntimeError(text))
    assert "host" in without_secrets(text)


@pytest.mark.parametrize(
    ("typed", "opened"),
    [
        ("udp://@:5000", "udp://0.0.0.0:5000"),
        ("UDP://@239.0.0.1:5000", "udp://239.0.0.1:5000"),
        ("tcp://:5000?listen=1", "tcp://0.0.0.0:5000?listen=1"),
        ("srt://host:9000?passphrase=a@b:c/d", "srt://host:9000?passphrase=a@b:c/d"),
    ],
)
def test_a_sockets_address_needs_a_port_and_has_no_login(typed, opened):
    assert Address.parse(typed, SOCKET_SCHEMES).with_login("me", "x").secret_url() == opened
    with pytest.raises(ValueError, match="host:port"):
        Address.parse(typed.rpartition("//")[0] + "//host", SOCKET_SCHEMES)
