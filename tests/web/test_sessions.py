import http.client
import json
import socket
from contextlib import closing, suppress

import pytest
from playwright.sync_api import expect

from support.browser import all_move, press
from support.scenes import passer_by
from support.site import Site

FULL, VIEW = "the-full-token", "the-token-for-viewing"
CAMERAS, TOKENS = {"yard": {}}, {"token": FULL, "view_token": VIEW}
UPGRADE = (
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)


@pytest.fixture
def site(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = Site(command, tmp_path)
    site.tunables = {"wrong_token": 1000}
    return site.start(CAMERAS, web=TOKENS)


def sign_in(site, token, **headers):
    with site.open(f"/?token={token}", **headers) as response:
        return response.getheader("Set-Cookie").partition(";")[0]


def statuses(site, *cookies):
    return [site.status("/page/state", Cookie=cookie) for cookie in cookies]


def stream(site, path, cookie, headers=""):
    connection = socket.create_connection(("127.0.0.1", site.port), timeout=40)
    connection.sendall(
        f"GET {path} HTTP/1.1\r\nHost: x\r\nCookie: {cookie}\r\n{headers}\r\n".encode()
    )
    assert connection.recv(12) in (b"HTTP/1.1 101", b"HTTP/1.1 200")
    return connection


def test_signing_out_ends_that_session_and_its_streams_and_no_other(site):
    mine, other, mjpeg = sign_in(site, FULL), sign_in(site, FULL), "/cameras/yard/live.mjpeg"
    with (
        stream(site, mjpeg, mine) as pictures,
        stream(site, "/page/live", mine, UPGRADE) as websocket,
        site.open(mjpeg, Cookie=other) as others,
    ):
        assert site.send("DELETE", "/page/session", Cookie=mine)[0] == 204
        for connection in (pictures, websocket):
            with suppress(ConnectionResetError):
                while data := connection.recv(1 << 16):
                    assert not data.endswith(b"\x89\x00")  # a ping: the socket is still served
        for _ in range(15):  # more than were sent before
            assert b"--frame\r\n" in others
    assert statuses(site, mine, other) == [401, 200]


def test_sessions_outlast_a_restart_but_not_their_token(site, tmp_path):
    owner, viewer, left = (sign_in(site, token) for token in (FULL, VIEW, FULL))
    site.send("DELETE", "/page/session", Cookie=left)
    for token, expected in ((FULL, 200), ("another-full-token", 401), (FULL, 401)):
        site.run.process.kill()
        site.run.process.wait()
        site.start(CAMERAS, web=TOKENS | {"token": token})
        assert statuses(site, owner, viewer, left) == [expected, 200, 401]
    assert site.json("/page/state", Cookie=viewer)["role"] == "viewer"
    files = [*tmp_path.glob("state/sites/*"), *tmp_path.glob("stderr-*")]
    kept = b"".join(path.read_bytes() for path in files if path.is_file())
    assert b"token_digest" in kept
    for secret in (FULL, VIEW, owner.partition("=")[2], viewer.partition("=")[2]):
        assert secret.encode() not in kept


def test_a_session_is_replaced_when_its_role_changes_and_viewers_push_out_only_viewers(site):
    viewer = sign_in(site, VIEW)
    assert sign_in(site, VIEW, Cookie=viewer) == viewer
    owner = sign_in(site, FULL, Cookie=viewer)
    assert statuses(site, viewer, owner) == [401, 200]
    first, second, *_ = (sign_in(site, VIEW) for _ in range(201))
    assert statuses(site, first, second, owner) == [401, 200, 200]


def test_wrong_tokens_are_slowed_down_but_not_whoever_is_signed_in(site):
    cookie, wrong = sign_in(site, FULL), {"Authorization": "Bearer mistyped"}
    assert {site.status("/api/stats") for _ in range(20)} == {401}  # no token is no wrong token
    for _ in range(5):
        assert site.status("/api/stats", **wrong) == 401
        assert site.status("/api/stats", Authorization=f"Bearer {FULL}") == 200
        assert site.send("POST", "/page/session", {"token": "mistyped"})[0] == 401
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=0.5)) as waiting:
        body, headers = json.dumps({"token": FULL}), {"Content-Type": "application/json"}
        waiting.request("POST", "/page/session", body, headers)
        with pytest.raises(TimeoutError):
            waiting.getresponse()
    assert site.status("/api/stats", Cookie=cookie) == 200
    assert site.status("/api/stats", Cookie=cookie, **wrong) == 200
    log = site.run.stop().log
    assert "127.0.0.1 keeps giving wrong tokens" in log and "mistyped" not in log


def test_signing_out_reaches_every_tab_and_back_does_not_undo_it(page, site):
    with_login = site.url.replace("//", f"//me:{FULL}@")
    # The second one comes to a browser that is already signed in.
    for address in (
        f"{with_login}/#/events",
        f"{with_login}/#/counts",
        f"{site.url}/?token={FULL}",
    ):
        page.goto(address)
        page.get_by_role("link", name="Timeline").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Timeline")
    second = page.context.new_page()
    second.goto(site.url)
    assert all_move(second.locator(".player")) == 1

    page.context.set_offline(True)
    press(page, "Sign out")
    expect(page.get_by_role("dialog")).to_contain_text("You are still signed in")
    page.context.set_offline(False)
    press(page, "Try again")
    for tab in (page, second):
        expect(tab.get_by_label("Token")).to_be_visible()

    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert len(history) > 4 and not [each for each in history if FULL in each["url"]]
    for _ in history[2:]:
        page.go_back()
        expect(page.get_by_label("Token")).to_be_visible()
    assert not page.context.cookies()
